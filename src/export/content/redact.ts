import { RESULT_ID } from '../../model/attributes.ts';
import { tryParseJson } from '../../model/json.ts';
import { createMasker } from '../../privacy/mask.ts';
import type { AnyValue, ContentRules, KeyValue } from './rewrite.ts';

type Mask = (text: string) => string;

/**
 * A string, with the colon that makes it a key; a number long enough to be a PIN; or an object's end.
 * The string is matched lazily, since a repeated group would overflow the stack on megabytes of escapes.
 */
const JSON_TOKEN = /(".*?(?<!\\)(?:\\\\)*")(\s*:)?|(?<![\d.eE+-])\d{4,}(?![\d.eE])|\}/gs;
/** Rows are joined on these, and a random id can look like a key. */
const ID_KEYS = new Set([RESULT_ID, 'gen_ai.response.id', 'gen_ai.tool.call.id']);
const CREDENTIAL_KEY = /(?:authorization|cookie|password|passwd|secret|api[_-]?key)$/i;
const LONGEST_HINT = 64;
/** An address such as `a@b.nl`, or a password. Most keys and roles are shorter. */
const SHORTEST_FINDING = 6;

/** `key` goes in front as a hint, since some secrets are known only by their label. */
function maskValue(text: string, key: string, mask: Mask): string {
  if (CREDENTIAL_KEY.test(key)) return '[SECRET]';
  if (text.length < SHORTEST_FINDING) return text;
  if (/^\s*[[{"]/.test(text) && tryParseJson(text) !== undefined) return maskJson(text, mask);
  if (!key || key.length > LONGEST_HINT) return mask(text);
  const hint = `${key}: `;
  const masked = mask(hint + text);
  if (!masked.startsWith(hint)) return mask(text);
  const value = masked.slice(hint.length);
  // In prose "account" or "part" excuses the number after it. As a key it says too little for that.
  const isId = /^\d+$/.test(value) && /(?:id|number)s?$/i.test(key);
  return /^\D{0,24}\d/.test(value) && !isId ? mask(value) : value;
}

/** Masks each string by itself and without its escapes, so the JSON stays valid and no `\n` hides a match. */
function maskJson(json: string, mask: Mask): string {
  // Every item of a list has the list's key.
  let key = '';
  return json.replace(JSON_TOKEN, (token, literal: string | undefined, colon: string | undefined) => {
    if (token === '}') {
      key = '';
      return token;
    }
    const text = literal ? (JSON.parse(literal) as string) : token;
    const masked = maskValue(text, colon ? '' : key, mask);
    if (colon) key = text;
    return masked === text ? token : JSON.stringify(masked) + (colon ?? '');
  });
}

function maskAny(any: AnyValue | null, key: string, mask: Mask): AnyValue | null {
  switch (any?.value) {
    case 'stringValue':
      return { stringValue: maskValue(any.stringValue!, key, mask) };
    case 'intValue': {
      const digits = any.intValue!.toString();
      const masked = digits.length < 4 ? digits : maskValue(digits, key, mask);
      return masked === digits ? any : { stringValue: masked };
    }
    case 'bytesValue':
      return { stringValue: '[BYTES]' };
    case 'arrayValue':
      return { arrayValue: { values: any.arrayValue!.values.map((item) => maskAny(item, key, mask)!) } };
    case 'kvlistValue': {
      const values = maskAttributes(any.kvlistValue!.values, mask);
      // The keys of a map are data, as those of a JSON object are.
      return { kvlistValue: { values: values.map((entry) => ({ key: mask(entry.key), value: entry.value })) } };
    }
    default:
      return any;
  }
}

function maskAttributes(list: KeyValue[], mask: Mask): KeyValue[] {
  return list.map(({ key, value }) => ({ key, value: ID_KEYS.has(key) ? value : maskAny(value, key, mask) }));
}

/** Masks personal data and credentials. One value has one placeholder throughout a record. */
export const REDACT: ContentRules = {
  attributes: (list) => maskAttributes(list, createMasker('personal')),

  span(span) {
    const mask = createMasker('personal');
    for (const part of [span, ...span.events, ...span.links]) {
      part.attributes = maskAttributes(part.attributes, mask);
      if ('name' in part) part.name = mask(part.name);
      if ('traceState' in part) part.traceState = mask(part.traceState);
    }
    if (span.status) span.status.message = maskValue(span.status.message, '', mask);
  },

  log(log) {
    const mask = createMasker('personal');
    log.attributes = maskAttributes(log.attributes, mask);
    log.body = maskAny(log.body, '', mask);
    log.eventName = mask(log.eventName);
  },
};
