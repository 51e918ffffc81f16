import { hash } from 'node:crypto';
import type { Attributes, AttributeValue } from '../../model/attributes.ts';
import { isObject, tryParseJson } from '../../model/json.ts';
import { shorten } from './shorten.ts';

// Envelopes are built as JSON text, piece by piece, which costs far less than objects and JSON.stringify.

const MAX_KEY_LENGTH = 150;
const PROPERTY_BYTES = 8192;
export const CONTENT_BYTES = 262_144;
/** Longer values come last in a row, so that ids and usage survive wherever a reader cuts it. */
const LONG_VALUE = 512;
const MAX_CACHED_KEYS = 4096;

const CONTENT_KEYS = new Set([
  'gen_ai.input.messages',
  'gen_ai.output.messages',
  'gen_ai.system_instructions',
  'gen_ai.tool.definitions',
  'gen_ai.tool.call.arguments',
  'gen_ai.tool.call.result',
  'gen_ai.evaluation.explanation',
]);

const bytesAsBase64 = (_key: string, value: unknown): unknown =>
  value instanceof Uint8Array ? Buffer.from(value).toString('base64') : value;

export function textOf(value: AttributeValue | undefined): string {
  if (typeof value === 'string') return value;
  if (value == null) return '';
  if (typeof value !== 'object') return String(value);
  return value instanceof Uint8Array ? Buffer.from(value).toString('base64') : JSON.stringify(value, bytesAsBase64);
}

// oxlint-disable-next-line no-control-regex
const NEEDS_ESCAPE = /["\\\u0000-\u001f]/;

/** A JSON string of at most `maxBytes` before escaping. */
export function quote(text: string, maxBytes: number): string {
  const fitted = shorten(text, maxBytes);
  return NEEDS_ESCAPE.test(fitted) ? JSON.stringify(fitted) : `"${fitted}"`;
}

/** `,"name":"value"`, or nothing for an empty value. */
export function field(name: string, value: AttributeValue | undefined, maxBytes: number): string {
  return value === undefined || value === null || value === '' ? '' : `,"${name}":${quote(textOf(value), maxBytes)}`;
}

const quotedKeys = new Map<string, string>();

/** `,"key":`. A key that is too long ends in a hash of itself, so that it stays apart from its neighbours. */
function keyText(key: string): string {
  let text = quotedKeys.get(key);
  if (text !== undefined) return text;
  if (key.length > MAX_KEY_LENGTH) {
    return keyText(`${key.slice(0, MAX_KEY_LENGTH - 9).toWellFormed()}~${hash('sha256', key).slice(0, 8)}`);
  }
  text = `,${JSON.stringify(key || '(empty)')}:`;
  if (quotedKeys.size === MAX_CACHED_KEYS) quotedKeys.clear();
  quotedKeys.set(key, text);
  return text;
}

/** `,"properties":{…}`. No value is longer than `maxBytes`, which falls when an item is too large as a whole. */
export function properties(attributes: Attributes, maxBytes: number): string {
  let short = '';
  let long = '';
  for (const key in attributes) {
    const value = attributes[key];
    if (typeof value === 'number') {
      short += `${keyText(key)}"${value}"`;
      continue;
    }
    const text = textOf(value);
    if (text.length <= LONG_VALUE) short += keyText(key) + quote(text, maxBytes);
    else long += keyText(key) + quote(text, CONTENT_KEYS.has(key) ? maxBytes : Math.min(maxBytes, PROPERTY_BYTES));
  }
  return `,"properties":{${(short + long).slice(1)}}${measurements(attributes['microsoft.custom_measurements'])}`;
}

function measurements(given: AttributeValue | undefined): string {
  const values = typeof given === 'string' ? tryParseJson(given) : given;
  if (!isObject(values)) return '';
  const numbers = Object.entries(values).filter(([key, value]) => key && Number.isFinite(value));
  return `,"measurements":{${numbers
    .map(([key, value]) => keyText(key) + String(value))
    .join('')
    .slice(1)}}`;
}

const pad = (value: number, length: number): string => String(value).padStart(length, '0');

let lastSecond = NaN;
let lastSecondText = '';

/** ISO 8601 to the microsecond. A record without a time gets the present one. */
export function timeText(nanoseconds: bigint): string {
  const microseconds = Number(nanoseconds / 1000n) || Date.now() * 1000;
  const second = Math.floor(microseconds / 1e6);
  if (second !== lastSecond)
    [lastSecond, lastSecondText] = [second, new Date(second * 1000).toISOString().slice(0, 20)];
  return `${lastSecondText}${pad(microseconds % 1e6, 6)}Z`;
}

const TICKS_PER_SECOND = 1e7;
const LONGEST_TICKS = 1000 * 86_400 * TICKS_PER_SECOND - 1;

/** `[d.]hh:mm:ss.fffffff`, under 1000 days. */
export function durationText(nanoseconds: bigint): string {
  const ticks = Math.min(Math.max(Math.round(Number(nanoseconds) / 100), 0), LONGEST_TICKS);
  const seconds = Math.floor(ticks / TICKS_PER_SECOND);
  const fraction = pad(ticks % TICKS_PER_SECOND, 7);
  if (seconds < 10) return `00:00:0${seconds}.${fraction}`;
  const days = Math.floor(seconds / 86_400);
  return `${days > 0 ? `${days}.` : ''}${new Date(seconds * 1000).toISOString().slice(11, 20)}${fraction}`;
}
