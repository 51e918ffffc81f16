import type { Attributes } from '../../model/attributes.ts';
import { isObject } from '../../model/json.ts';

// These run on every span and log record that arrives, so they parse nothing.

/** Keys that hold messages other than this call's, such as examples or memory. */
const OTHER_KEY = /example|template|memory|history|system|instruction|param|tool/i;
const ROLE = /["']role["']:\s*["'](user|assistant|model|human|ai)["']/i;

export function looksLikeMessages(value: unknown, depth: number = 0): boolean {
  if (typeof value === 'string') return (value[0] === '[' || value[0] === '{') && ROLE.test(value);
  if (typeof value !== 'object' || value === null || depth > 4 || value instanceof Uint8Array) return false;
  if (isObject(value) && (value.role === 'user' || value.role === 'assistant' || value.role === 'tool')) return true;
  return Object.values(value).some((item) => looksLikeMessages(item, depth + 1));
}

/** Whether an attribute looks like the messages of its own span. */
export function isMessageAttribute(key: string, value: unknown): boolean {
  return looksLikeMessages(value) && !OTHER_KEY.test(key);
}

export function holdsMessages(attributes: Attributes): boolean {
  for (const key in attributes) if (isMessageAttribute(key, attributes[key])) return true;
  return false;
}
