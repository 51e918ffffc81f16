import type { Attributes } from '../../model/attributes.ts';
import { isObject, tryParseJson, type JsonObject } from '../../model/json.ts';
import { readPythonLiteral, tryParsePython } from '../../model/python-literal.ts';

/** How deep the readers follow wrappers. Real payloads need about six levels. */
export const MAX_NESTING = 16;

/** Matches the markers that replace hidden content. Some words count alone, and others only in brackets. */
const HIDDEN = new RegExp(
  [
    String.raw`^[\s<[({*_#-]*((content|text|value|pii)[ _-])?(redacted|masked|elided|scrubbed)([ _-]by[ _-]\w+)?[\s>\])}*_#-]*$`,
    String.raw`^\s*([<[({]+|__)\s*(\w+[ _-]){0,2}(redacted|masked|elided|scrubbed|hidden|removed|omitted|filtered|censored|suppressed)([ _:-][^<>[\](){}]*)?([>\])}]+|__)\s*$`,
    String.raw`^(\*{3,}|█+)$`,
  ].join('|'),
  'i',
);
const MAX_MARKER_LENGTH = 64;
const JSON_START = /^\s*[[{]/;

/** Whether this is what an instrumentation writes in place of content that it was told to hide. */
export function isHidden(value: unknown): boolean {
  return typeof value === 'string' && value.length <= MAX_MARKER_LENGTH && HIDDEN.test(value);
}

export function nonEmpty(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' && !isHidden(value) ? value : undefined;
}

/** Parses a string that is a JSON object or array. Any other value is returned unchanged. */
export function structured(value: unknown): unknown {
  return typeof value === 'string' && JSON_START.test(value) ? (tryParseJson(value) ?? value) : value;
}

const PRINTED = /^\[?(\{'|[A-Z]\w*\(\s*(\w+=|\{'))/;
/** Pydantic prints a model as its fields, with no brackets around them. */
const PRINTED_FIELD = /^(content|text|output|raw|response|answer)=(?=['"])/;
const PRINTED_ADDRESS = /^<[\w.<> ]{1,200} at 0x[\da-f]+>$/;

/** Like `structured`, and it also reads what Python printed. Null for a printed value that cannot be read. */
export function printedValue(value: unknown): unknown {
  const parsed = structured(value);
  if (typeof parsed !== 'string') return parsed;
  if (PRINTED.test(parsed) && /[\])}]\s*$/.test(parsed.slice(-8))) return tryParsePython(parsed) ?? null;
  const key = PRINTED_FIELD.exec(parsed)?.[1];
  if (key) return { [key]: readPythonLiteral(parsed, key.length + 1)?.value };
  return parsed === 'None' || parsed === 'null' || PRINTED_ADDRESS.test(parsed) ? null : parsed;
}

/** Whether a text has words in a row, as a sentence does and an id or a label does not. */
export function isProseLike(text: string): boolean {
  return /\p{L}[,.:;?!]? \S{1,40} \S|\p{L} \S{1,40}[.?!]$|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]{4}/u.test(
    text.slice(0, 2000),
  );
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

/** Detects values nested thousands deep, which would make serialising the turn throw. */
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
