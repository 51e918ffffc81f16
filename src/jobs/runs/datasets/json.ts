// JSON Lines, and the ways in which one JSON document holds rows. The content decides which, since names often mislead.
import { statSync } from 'node:fs';
import { cleanRow, columnName, CONTENT_COLUMNS } from '../../../model/clean-row.ts';
import { UserError } from '../../../model/errors.ts';
import { commonJsonFault, jsonFault } from '../../../model/json-faults.ts';
import { isObject, tryParseJson, type JsonObject } from '../../../model/json.ts';
import { at, badLine, cleanLine, MAX_ROW_LENGTH, readLines, readText, TOO_LONG, type DatasetLine } from './lines.ts';

/** A document is parsed whole, which JSON Lines never are. */
const MAX_DOCUMENT_BYTES = 128 * 2 ** 20;
const LIST_KEYS = /^(data(set)?|rows|items|records|examples|samples|(test_?)?cases|tests|questions|goldens)$/i;
const TEXT_OR_NAN = /"[^"\\]*(?:\\.[^"\\]*)*"|\bNaN\b/g;
const NOT_A_ROW = 'This is not a complete JSON object. A JSONL file holds one object on each line.';

/** Python's `json` writes a missing number as NaN. */
function withoutNaN(text: string): string {
  return text.replaceAll(TEXT_OR_NAN, (found) => (found === 'NaN' ? 'null' : found));
}

function parse(text: string): unknown {
  const value = tryParseJson(text);
  if (value !== undefined || !text.includes('NaN')) return value;
  return tryParseJson(withoutNaN(text));
}

const hasContent = (value: unknown): boolean =>
  isObject(value) && Object.keys(value).some((key) => CONTENT_COLUMNS.has(columnName(key)));
const isRow = (value: unknown): boolean => hasContent(value) || (isObject(value) && isObject(value.item));
const isIndexed = (value: unknown): boolean =>
  isObject(value) && Object.keys(value).length > 0 && Object.keys(value).every((key) => /^\d+$/.test(key));

/** A data frame saved by column: each value is a map from the row's number, or a list with an entry for each row. */
function transposed(document: JsonObject): JsonObject[] | undefined {
  const columns = Object.entries(document) as [string, Record<string, unknown>][];
  const indexes = Object.keys(columns[0]?.[1] ?? {});
  const isTable =
    columns.every(([, cells]) => isIndexed(cells)) ||
    (columns.length > 1 &&
      columns.every(([, cells]) => Array.isArray(cells) && cells.length === indexes.length) &&
      columns.some(
        ([name, cells]) => /^(query|question|response|answer)$/i.test(name) && typeof cells[0] === 'string',
      ));
  if (!isTable || indexes.length === 0) return undefined;
  return indexes.map((index) => Object.fromEntries(columns.map(([name, cells]) => [name, cells[index] ?? null])));
}

/** The rows that an object holds. Undefined where it is itself one row. */
function rowsWithin(document: JsonObject, path: string): unknown[] | undefined {
  const { columns, data } = document;
  if (Array.isArray(columns) && Array.isArray(data) && data.every(Array.isArray)) {
    return data.map((cells) => Object.fromEntries(columns.map((name, index) => [name, cells[index] ?? null])));
  }
  if (isIndexed(document)) return Object.values(document);
  const table = transposed(document);
  if (table || isRow(document)) return table;
  const lists = Object.keys(document).filter((key) => {
    const list = document[key];
    if (!Array.isArray(list) || !list.some(isObject)) return false;
    return list.some(isRow) || LIST_KEYS.test(key) || Object.keys(document).length === 1;
  });
  if (lists.length < 2) return lists.length === 0 ? undefined : (document[lists[0]!] as unknown[]);
  throw new UserError('invalid_dataset', `${path} has rows under ${lists.join(' and ')}. Keep one list in each file.`);
}

function* numbered(rows: unknown[], path: string): Generator<DatasetLine> {
  for (const [index, value] of rows.entries()) {
    const row = at(`${path}: row ${index + 1}`, () => {
      if (!isObject(value)) throw new UserError('invalid_dataset', 'A row is an object, such as {"query": "..."}.');
      if (JSON.stringify(value).length > MAX_ROW_LENGTH) throw new UserError('invalid_dataset', TOO_LONG);
      return cleanRow(value);
    });
    yield { row, line: index + 1 };
  }
}

async function readDocument(path: string, line: number): Promise<unknown> {
  if (statSync(path).size > MAX_DOCUMENT_BYTES) {
    throw badLine(path, line, `${NOT_A_ROW} Only a file of up to 128 MiB may be one JSON document instead.`);
  }
  const text = (await Array.fromAsync(readText(path))).join('');
  // `jq` prints each object of a JSONL file over several lines.
  const document =
    parse(text) ?? (/^\s*\{\r?\n/.test(text) ? parse(`[${text.replaceAll(/^\}(?=\s*^\{)/gm, '},')}]`) : undefined);
  if (document !== undefined) return document;
  const checked = withoutNaN(text);
  if (!commonJsonFault(checked) && !/^\s*(\[|\{\s*\n)/.test(text)) throw badLine(path, line, NOT_A_ROW);
  const fault = jsonFault(checked);
  throw badLine(path, fault.line, fault.problem);
}

/** Whether the file is one JSON document, which a line cannot be appended to. */
export async function isJsonDocument(path: string): Promise<boolean> {
  for await (const [text] of readLines(path, MAX_DOCUMENT_BYTES)) {
    if (text.trim() === '') continue;
    const value = parse(text.trim());
    return !isObject(value) || rowsWithin(value, path) !== undefined;
  }
  return false;
}

export async function* readJson(path: string): AsyncGenerator<DatasetLine> {
  /** Hold back the first line, because a file of one line may be a whole JSON document. */
  let first: { value: unknown; line: number; length: number } | undefined;
  let isJsonLines = false;
  const rowAt = (value: unknown, line: number, length: number): DatasetLine => {
    if (length > MAX_ROW_LENGTH) throw badLine(path, line, TOO_LONG);
    if (!isObject(value)) throw badLine(path, line, NOT_A_ROW);
    return cleanLine(path, line, value);
  };
  for await (const [text, line] of readLines(path, MAX_DOCUMENT_BYTES)) {
    const trimmed = text.trim();
    if (trimmed === '') continue;
    const value = parse(trimmed);
    if (!first) {
      first = { value: value ?? (await readDocument(path, line)), line, length: trimmed.length };
      if (value === undefined) break;
      continue;
    }
    if (!isJsonLines) yield rowAt(first.value, first.line, first.length);
    isJsonLines = true;
    if (value === undefined) throw badLine(path, line, commonJsonFault(withoutNaN(trimmed))?.problem ?? NOT_A_ROW);
    yield rowAt(value, line, trimmed.length);
  }
  if (!first || isJsonLines) return;
  const { value, line, length } = first;
  const rows = isObject(value) ? rowsWithin(value, path) : value;
  if (Array.isArray(rows)) yield* numbered(rows, path);
  else yield rowAt(value, line, length);
}
