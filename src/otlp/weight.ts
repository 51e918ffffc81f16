import type { Attributes, AttributeValue } from '../model/attributes.ts';
import { parsedSize } from '../model/json.ts';
import type { LogRecord, Span } from './records.ts';

/** The most memory that one record, and all the records of one request, may take once their JSON is parsed. */
const MOST = { record: 16 * 2 ** 20, request: 80 * 2 ** 20 };
/** Shorter texts are neither weighed nor cut. Names, ids and roles are among them. */
const SHORT_TEXT = 512;
/** What a list or map of attribute values takes for each item. */
const ITEM_BYTES = 32;

/** The memory that a text takes. Long prose counts twice, because the checks and the store copy it. Base64 does not. */
function sizeOfText(text: string): number {
  const isLongProse = text.length > 2 ** 20 && text.slice(text.length / 2, text.length / 2 + 1000).includes(' ');
  return Math.max(parsedSize(text), isLongProse ? 2 * text.length : 0);
}

/** How much more than its bytes on the wire a value takes once it is read. */
function growthOf(value: AttributeValue | undefined): number {
  if (typeof value === 'string') return value.length > SHORT_TEXT ? sizeOfText(value) - value.length : 0;
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return 0;
  const items = Array.isArray(value) ? value : Object.values(value);
  return items.reduce((sum: number, item) => sum + ITEM_BYTES + growthOf(item), 0);
}

function emptied(value: AttributeValue): AttributeValue {
  const isSmall = typeof value === 'string' ? value.length <= SHORT_TEXT : typeof value !== 'object';
  return isSmall ? value : '';
}

function attributeListsOf(record: Span | LogRecord): Attributes[] {
  return 'events' in record
    ? [record.attributes, ...record.events.map(({ attributes }) => attributes)]
    : [record.attributes];
}

/**
 * Sets each record's `size` to the memory that assembling it takes, since a megabyte of JSON can parse to twenty.
 * A record that would take too much loses its long values and is marked `isCut`, so that its turn is skipped as too large.
 */
export function weigh<Item extends Span | LogRecord>(records: Item[]): Item[] {
  let left = MOST.request;
  for (const record of records) {
    if (record.size <= 2 * SHORT_TEXT) continue;
    const lists = attributeListsOf(record);
    if ('body' in record) record.size += growthOf(record.body);
    for (const list of lists) for (const key in list) record.size += growthOf(list[key]);
    if (record.size <= Math.min(MOST.record, left)) {
      left -= record.size;
      continue;
    }
    if ('body' in record) record.body = emptied(record.body);
    for (const list of lists) for (const key in list) list[key] = emptied(list[key]!);
    record.size = 2 * SHORT_TEXT * lists.length;
    record.isCut = true;
  }
  return records;
}
