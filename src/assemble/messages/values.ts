import type { Attributes } from '../../model/attributes.ts';
import { isObject, tryParseJson, type JsonObject } from '../../model/json.ts';

/** How deep the readers follow wrappers. Real payloads need about six levels. */
export const MAX_NESTING = 16;

const HIDDEN = new Set(['__REDACTED__', '<redacted>', '[REDACTED]', '<elided>', 'redacted-by-litellm']);
const JSON_START = /^\s*[[{]/;

/** Whether this is what an instrumentation writes in place of content that it was told to hide. */
export function isHidden(value: unknown): boolean {
  return typeof value === 'string' && value.length < 24 && HIDDEN.has(value);
}

export function nonEmpty(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' && !isHidden(value) ? value : undefined;
}

/** The object or array that a string spells. Any other value is returned as it is. */
export function structured(value: unknown): unknown {
  return typeof value === 'string' && JSON_START.test(value) ? (tryParseJson(value) ?? value) : value;
}

/** The last prompt that was a list: its text up to the closing bracket, and its items. */
let earlier: { opening: string; items: unknown[] } = { opening: '', items: [] };

/** Like `structured`. Each step of a tool loop repeats the prompt before it, which is parsed and held only once. */
export function structuredPrompt(value: unknown): unknown {
  if (typeof value !== 'string' || !value.endsWith(']')) return structured(value);
  const { opening, items } = earlier;
  const goesOn = items.length > 0 && value[opening.length] === ',' && value.slice(0, opening.length) === opening;
  const added = goesOn ? listIn(`[${value.slice(opening.length + 1)}`) : [];
  const parsed = added.length > 0 ? items.concat(added) : structured(value);
  if (Array.isArray(parsed)) earlier = { opening: value.slice(0, -1), items: parsed };
  return parsed;
}

/** The text of a JSON string. Any other value is returned as it is. */
export function unquoted(value: unknown): unknown {
  return typeof value === 'string' && value[0] === '"' ? (tryParseJson(value) ?? value) : value;
}

export function objectIn(value: unknown): JsonObject {
  const parsed = structured(value);
  return isObject(parsed) ? parsed : {};
}

export function listIn(value: unknown): unknown[] {
  const parsed = structured(value);
  return Array.isArray(parsed) ? parsed : [];
}

const MAX_VALUE_DEPTH = 100;

/** Everything downstream serialises a turn, which a value nested thousands deep would make throw. */
export function isTooDeep(value: unknown, depth: number = 0): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (depth > MAX_VALUE_DEPTH) return true;
  for (const item of Array.isArray(value) ? value : Object.values(value)) if (isTooDeep(item, depth + 1)) return true;
  return false;
}

export function asText(value: unknown): string {
  return typeof value === 'string' ? value : isTooDeep(value) ? '' : (JSON.stringify(value) ?? '');
}

const INDEX = /^\d+$/;

function withLists(value: unknown): unknown {
  if (!(value instanceof Map)) return value;
  const entries = [...(value as Map<string, unknown>)].map(([key, item]) => [key, withLists(item)] as const);
  if (!entries.every(([key]) => INDEX.test(key))) return Object.fromEntries(entries);
  return entries.toSorted(([a], [b]) => Number(a) - Number(b)).map(([, item]) => item);
}

/** Rebuilds the list that attributes such as `PREFIX.0.message.role` spell out. */
export function indexedList(attributes: Attributes, prefix: string): unknown[] {
  const root = new Map<string, unknown>();
  for (const key in attributes) {
    if (key[prefix.length] !== '.' || !key.startsWith(prefix)) continue;
    const path = key.slice(prefix.length + 1).split('.', MAX_NESTING);
    if (!INDEX.test(path[0]!)) continue;
    let parent = root;
    for (const step of path.slice(0, -1)) {
      if (!(parent.get(step) instanceof Map)) parent.set(step, new Map());
      parent = parent.get(step) as Map<string, unknown>;
    }
    parent.set(path.at(-1)!, attributes[key]);
  }
  return withLists(root) as unknown[];
}
