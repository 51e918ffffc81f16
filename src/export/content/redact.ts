import { LRUCache } from 'lru-cache';
import { RESULT_ID } from '../../model/attributes.ts';
import { parsedSize, tryParseJson } from '../../model/json.ts';
import { findEmails } from '../../privacy/emails.ts';
import { createMasker, maskPersonalData } from '../../privacy/mask.ts';
import { findPersonalData } from '../../privacy/personal-data.ts';
import type { Pseudonym } from './pseudonyms.ts';
import type { AnyValue, ContentRules, KeyValue } from './rewrite.ts';

type Mask = (text: string) => string;

/**
 * A string, with the colon that makes it a key; a number long enough to be a PIN; or an object's start or end.
 * The string is matched lazily, since a repeated group would overflow the stack on megabytes of escapes.
 */
const JSON_TOKEN = /(".*?(?<!\\)(?:\\\\)*")(\s*:)?|(?<![\d.eE+-])\d{4,}(?![\d.eE])|[{}]/gs;
/** Rows are joined on these, and a random id can look like a key. */
const RANDOM_ID_KEYS = new Set([RESULT_ID, 'gen_ai.response.id', 'gen_ai.tool.call.id']);
const ID_KEY = /[._]id$/;
const CREDENTIAL_KEY = /(?:authorization|cookie|password|passwd|secret|api[_-]?key)(?:[._](?:value|default))?$/i;
/** Keys that do not say what they hold. Their meaning comes from the enclosing key, or from a `name` beside them. */
const VALUE_KEY = /^(?:value|default|current|new|plain)$/;
/** Masking a value that takes more than this to parse could exhaust the heap. */
const MOST_MEMORY = 16 * 2 ** 20;
const LONGEST_HINT = 64;
/** The shortest text that can need masking, such as `a@b.nl`. Most keys and roles are shorter, and are skipped. */
const SHORTEST_FINDING = 6;

/** `key` goes in front as a hint, since some secrets are known only by their label. */
function maskValue(text: string, key: string, mask: Mask): string {
  if (CREDENTIAL_KEY.test(key)) return '[SECRET]';
  if (text.length < SHORTEST_FINDING) return text;
  if (text.length > 2 ** 20 && parsedSize(text) > MOST_MEMORY) return '[TOO LARGE]';
  if (/^\s*[[{"]/.test(text) && tryParseJson(text) !== undefined) return maskJson(text, mask);
  if (!key || key.length > LONGEST_HINT) return mask(text);
  const hint = `${key}: `;
  const masked = mask(hint + text);
  if (!masked.startsWith(hint)) return mask(text);
  const value = masked.slice(hint.length);
  // In prose, a number after "account" or "part" is not taken for a phone number. Such a key alone is too weak a hint.
  const isId = /^\d+$/.test(value) && /(?:id|number)s?$/i.test(key);
  return /^\D{0,24}\d/.test(value) && !isId ? mask(value) : value;
}

/** Masks each string by itself and without its escapes, so the JSON stays valid and no `\n` hides a match. */
function maskJson(json: string, mask: Mask): string {
  // Every item of a list has the list's key.
  let key = '';
  // For each open object, the name that its `value` key belongs to.
  const owners: string[] = [];
  return json.replace(JSON_TOKEN, (token, literal: string | undefined, colon: string | undefined) => {
    if (token === '{' || token === '}') {
      if (token === '{') owners.push(key);
      else owners.pop();
      key = '';
      return token;
    }
    const text = literal ? (JSON.parse(literal) as string) : token;
    const masked = maskValue(text, colon ? '' : key, mask);
    if (colon) key = VALUE_KEY.test(text) ? owners.at(-1) || text : text;
    else if ((key === 'name' || key === 'key') && owners.length > 0) owners[owners.length - 1] = text;
    return masked === text ? token : JSON.stringify(masked) + (colon ?? '');
  });
}

function maskAny(any: AnyValue | null, key: string, mask: Mask): AnyValue | null {
  switch (any?.value) {
    case 'stringValue':
      return { stringValue: maskValue(any.stringValue!, key, mask) };
    case 'intValue':
    case 'doubleValue': {
      const digits = String(any.value === 'intValue' ? any.intValue!.toString() : any.doubleValue);
      const masked = !/^\d{4,}$/.test(digits) ? digits : maskValue(digits, key, mask);
      return masked === digits ? any : { stringValue: masked };
    }
    case 'bytesValue':
      return { stringValue: '[BYTES]' };
    case 'arrayValue':
      return { arrayValue: { values: any.arrayValue!.values.map((item) => maskAny(item, key, mask)!) } };
    case 'kvlistValue': {
      const entries = any.kvlistValue!.values;
      const owner = entries.find((entry) => entry.key === 'name' || entry.key === 'key')?.value?.stringValue ?? key;
      // The keys of a map are data, as those of a JSON object are.
      const values = entries.map((entry) => ({
        key: mask(entry.key),
        value: maskAny(entry.value, VALUE_KEY.test(entry.key) ? owner : entry.key, mask),
      }));
      return { kvlistValue: { values } };
    }
    default:
      return any;
  }
}

const CHANNEL_AND_NUMBER = /(?<![a-z\d])(?:whatsapp|wa|sms|tel|phone|msisdn)[\W_]{1,3}\d{9,15}(?![a-z\d])/i;

/** Apps join the parts of an id in ways that, in prose, would make a number or an address part of something else. */
function hasPersonalPart(id: string): boolean {
  return CHANNEL_AND_NUMBER.test(id) || findEmails(id.replaceAll(/[_/]/g, ' ')).length > 0;
}

const labels = new LRUCache<string, string>({
  max: 5000,
  maxSize: 2 ** 20,
  sizeCalculation: (_masked, text) => text.length + 1,
  memoMethod: (text) => maskPersonalData(text),
});

/** Masks personal data and credentials. One value has one placeholder throughout a record. */
export function redactRules(pseudonym: Pseudonym): ContentRules {
  const label = (text: string): string => labels.memo(text);

  function maskAttribute({ key, value }: KeyValue, mask: Mask): AnyValue | null {
    if (!ID_KEY.test(key) || value?.value !== 'stringValue') return maskAny(value, key, mask);
    // Hash an id instead of masking it. A placeholder would give all WhatsApp users the same conversation id.
    const id = value.stringValue!;
    const mayLeave = RANDOM_ID_KEYS.has(key)
      ? findPersonalData(id).length === 0
      : maskValue(id, key, maskPersonalData) === id && !hasPersonalPart(id);
    return mayLeave ? value : { stringValue: pseudonym(id) };
  }

  const maskAttributes = (list: KeyValue[], mask: Mask): KeyValue[] =>
    list.map((attribute) => ({ key: label(attribute.key), value: maskAttribute(attribute, mask) }));

  return {
    pseudonym,
    label,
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
      log.severityText = label(log.severityText);
    },
  };
}
