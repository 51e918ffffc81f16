import { createReadStream } from 'node:fs';
import { extname } from 'node:path';
import { messageOf, UserError } from '../../model/errors.ts';
import { isObject, tryParseJson, type JsonObject } from '../../model/json.ts';

export interface DatasetLine {
  row: JsonObject;
  line: number;
}

const MAX_ROW_LENGTH = 8 * 2 ** 20;

const TOTALS = /^\s*(grand |sub)?(totals?|sum|average|mean):?\s*$/i;
const JSON_COLUMNS = new Set(['messages', 'tool_calls', 'tool_definitions']);
const TEXT_OR_LIST_COLUMNS = new Set(['query', 'response', 'context']);
const CONTENT_COLUMNS = new Set([...JSON_COLUMNS, ...TEXT_OR_LIST_COLUMNS, 'ground_truth']);
const USUAL_COLUMNS = [...CONTENT_COLUMNS, 'system', 'id', 'label'];
const BY_LETTERS = new Map(USUAL_COLUMNS.map((name) => [name.replace('_', ''), name]));

/** `Ground Truth` is `ground_truth`. A column of the user's own keeps its spelling, which mappings refer to. */
function columnName(header: string): string {
  return BY_LETTERS.get(header.toLowerCase().replaceAll(/[\s_-]/g, '')) ?? header.trim();
}

function badLine(path: string, line: number, problem: string): UserError {
  return new UserError('invalid_dataset', `${path}:${line}: ${problem}`);
}

function columnNames(headers: string[], path: string, line: number): string[] {
  const names = headers.map(columnName);
  const seen = new Set<string>();
  for (const name of names) {
    if (name && seen.has(name)) throw badLine(path, line, `Two columns are named "${name}".`);
    seen.add(name);
  }
  return names;
}

async function* readText(path: string): AsyncGenerator<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  try {
    for await (const bytes of createReadStream(path)) yield decoder.decode(bytes, { stream: true });
    yield decoder.decode();
  } catch (error) {
    const cause = error instanceof TypeError ? 'it is not UTF-8 text; save it as UTF-8' : messageOf(error);
    throw new UserError('invalid_dataset', `Cannot read ${path}: ${cause}`);
  }
}

export async function* readLines(
  path: string,
  maxLength = MAX_ROW_LENGTH,
): AsyncGenerator<[text: string, line: number]> {
  let [rest, line] = ['', 1];
  for await (const chunk of readText(path)) {
    const pieces = chunk.split('\n');
    for (const [index, piece] of pieces.entries()) {
      rest += piece;
      if (rest.length > maxLength) throw badLine(path, line, 'The row is longer than the limit of 8 MiB.');
      if (index === pieces.length - 1) break;
      yield [rest, line++];
      rest = '';
    }
  }
  yield [rest, line];
}

async function* readJsonLines(path: string): AsyncGenerator<DatasetLine> {
  for await (const [text, line] of readLines(path)) {
    const trimmed = text.trim();
    if (trimmed === '') continue;
    // The parser's own message would quote the row.
    const value = tryParseJson(trimmed);
    if (!isObject(value)) {
      const found = trimmed.startsWith('[') ? 'This is a JSON array' : 'This is not a complete JSON object';
      throw badLine(path, line, `${found}. A JSONL file holds one object on each line.`);
    }
    const keys = Object.keys(value);
    if (keys.length === 0) throw badLine(path, line, 'The row is empty.');
    if (keys.every((key) => USUAL_COLUMNS.includes(key))) yield { row: value, line };
    else {
      const names = columnNames(keys, path, line);
      yield { row: Object.fromEntries(keys.map((key, index) => [names[index], value[key]])), line };
    }
  }
}

/** The separator that the header uses most, whether a space follows each one, and the header's line. */
async function findHeader(path: string): Promise<{ delimiter: string; headerLine: number; isPadded?: boolean }> {
  for await (const [text, line] of readLines(path)) {
    // Excel writes `sep=;` above the header.
    const declared = /^"?sep=(.)"?\r?$/i.exec(text)?.[1];
    if (declared) return { delimiter: declared, headerLine: line + 1 };
    if (/^[\s,;|"]*$/.test(text)) continue;
    const unquoted = text.split('\r')[0]!.replaceAll(/"[^"]*"/g, '');
    const [delimiter] = [',', ';', '\t', '|'].toSorted((a, b) => unquoted.split(b).length - unquoted.split(a).length);
    const later = unquoted.split(delimiter!).slice(1);
    const isPadded = delimiter !== '\t' && later.length > 0 && later.every((name) => name.startsWith(' '));
    return { delimiter: delimiter!, headerLine: line, isPadded };
  }
  return { delimiter: ',', headerLine: 1 };
}

/** Undefined for a cell that should hold JSON and does not. */
function cellValue(column: string, cell: string): unknown {
  if (JSON_COLUMNS.has(column)) return cell.trim() === '' ? null : tryParseJson(cell);
  const list = TEXT_OR_LIST_COLUMNS.has(column) && cell.startsWith('[') ? tryParseJson(cell) : undefined;
  const belongs = (item: unknown): boolean =>
    column === 'context' ? typeof item === 'string' : isObject(item) && 'role' in item;
  return Array.isArray(list) && list.length > 0 && list.every(belongs) ? list : cell;
}

async function* readCsv(path: string): AsyncGenerator<DatasetLine> {
  const [{ CsvError, parse }, { pipeline }] = await Promise.all([import('csv-parse'), import('node:stream')]);
  const { delimiter, headerLine, isPadded } = await findHeader(path);
  const parser = parse({
    delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    from_line: headerLine,
    ltrim: isPadded,
    relax_column_count: true,
    relax_quotes: true,
    max_record_size: MAX_ROW_LENGTH,
  });
  let columns: string[] | undefined;
  let nextLine = headerLine;
  try {
    for await (const record of pipeline(readText(path), parser, () => {}) as AsyncIterable<string[]>) {
      const cells = record.map((cell) => cell.replaceAll('\r\n', '\n'));
      const line = nextLine;
      nextLine += cells.join('').split('\n').length;
      if (cells.every((cell) => cell.trim() === '')) continue;
      if (!columns) {
        columns = columnNames(cells, path, line);
        continue;
      }
      const names = columns;
      // Only the first column may lack a name, as a data frame's index does.
      if (cells.some((cell, index) => index > 0 && !names[index] && cell.trim() !== '')) {
        const fix = `The header must be the first line, and text that holds "${delimiter}" must be quoted.`;
        throw badLine(path, line, `The row has more cells than the header has names. ${fix}`);
      }
      const entries = names.flatMap((name, index) => (name ? [[name, cellValue(name, cells[index] ?? '')]] : []));
      const broken = entries.find(([, value]) => value === undefined);
      // Such as a line of totals or of units, which would be scored as an empty answer.
      if (names.includes('query') && !names.some((name, index) => CONTENT_COLUMNS.has(name) && cells[index]?.trim())) {
        throw badLine(path, line, 'The row has no query and no response. Fill it in, or delete it.');
      }
      const filled = cells.filter((cell, index) => CONTENT_COLUMNS.has(names[index]!) && cell.trim());
      if (names.indexOf('response') > 0 && filled.length === 1 && filled[0] === cells[0] && TOTALS.test(cells[0]!)) {
        throw badLine(path, line, 'This is a line of totals, not a row. Delete it.');
      }
      if (broken) throw badLine(path, line, `The "${String(broken[0])}" cell is not JSON.`);
      yield { row: Object.fromEntries(entries.filter(([, value]) => value !== null)), line };
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const isTooLong = error.code === 'CSV_MAX_RECORD_SIZE';
    throw badLine(
      path,
      nextLine,
      `A quote here or below is never closed${isTooLong ? ', or a row is over 8 MiB' : ''}.`,
    );
  }
}

export function isCsv(path: string): boolean {
  return ['.csv', '.tsv'].includes(extname(path).toLowerCase());
}

/** Streams the rows of a JSONL or CSV file. A bad row is a `UserError` that names the file and the line. */
export function readDataset(path: string): AsyncIterable<DatasetLine> {
  return isCsv(path) ? readCsv(path) : readJsonLines(path);
}
