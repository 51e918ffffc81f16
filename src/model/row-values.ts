// Reads the values that files hold as text: a list in a CSV cell, or one that pandas printed.
import { isObject, tryParseJson, type JsonObject } from './json.ts';
import { tryParsePython } from './python-literal.ts';

const OPENS_COLLECTION = /^\s*(?:[[{]|array\(\[|\(['"])/;
const DOCUMENT_TEXT = ['content', 'page_content', 'pageContent', 'text', 'chunk'];

/** Parses a text that is a list or map in JSON or Python. Any other value is returned unchanged. */
export function unpacked(value: unknown): unknown {
  if (typeof value !== 'string' || !OPENS_COLLECTION.test(value)) return value;
  return tryParseJson(value) ?? tryParsePython(value, { isFromTable: true }) ?? value;
}

export function isTextList(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === 'string');
}

export function asList(value: unknown): unknown[] {
  const list = unpacked(value);
  if (Array.isArray(list)) return list;
  return list === null || list === undefined || list === '' ? [] : [list];
}

/** One accepted answer: a text, a number, or a record such as `{answer}` or SQuAD's `{text, answer_start}`. */
function acceptedAnswer(item: unknown): unknown {
  if (!isObject(item)) return typeof item === 'number' ? String(item) : item;
  const [key = '', another] = Object.keys(item).filter((name) => name !== 'answer_start');
  return another === undefined && /^(text|content|answers?)$/.test(key) ? item[key] : item;
}

/** The accepted answers in a value that lists them. Undefined for any other, such as a series of numbers. */
export function referenceList(value: unknown): string[] | undefined {
  const whole = unpacked(value);
  if (typeof whole !== 'object' || whole === null) return undefined;
  const items = [whole].flat().filter((item) => item !== null);
  if (items.length > 1 && items.every((item) => typeof item === 'number')) return undefined;
  const list = items.flatMap((item) => (Array.isArray(item) ? [item] : acceptedAnswer(item)));
  return isTextList(list) ? list.filter((text) => text.trim() !== '') : undefined;
}

/** A document's other fields stay above its text, since an answer may cite its title or quote its price. */
function recordAsText(record: JsonObject): string {
  const key = DOCUMENT_TEXT.find((name) => typeof record[name] === 'string');
  if (key === undefined) return JSON.stringify(record);
  const { [key]: text, metadata, ...own } = record;
  const fields = Object.entries({ ...(isObject(metadata) ? metadata : { metadata }), ...own });
  const lines = fields.flatMap(([name, value]) =>
    value == null || value === '' ? [] : `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  return [...lines, text].join('\n');
}

/** The documents of a `context` column. A text is split only if it parses as a list of texts or documents. */
export function documentsOf(context: unknown): string[] {
  const value = unpacked(context);
  if (isObject(value) && Array.isArray(value.citations) && Object.keys(value).length === 1) {
    return documentsOf(value.citations);
  }
  const isDocument = (item: unknown): boolean =>
    typeof item === 'string' || (isObject(item) && DOCUMENT_TEXT.some((name) => typeof item[name] === 'string'));
  const items = [value].flat(2);
  return (typeof context !== 'string' || items.every(isDocument) ? items : [context])
    .map((item) =>
      typeof item === 'string' ? item : isObject(item) ? recordAsText(item) : JSON.stringify(item ?? undefined),
    )
    .filter((text) => text?.trim());
}
