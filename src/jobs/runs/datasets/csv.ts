import { columnNames, CONTENT_COLUMNS, isUsualColumn } from '../../../model/clean-row.ts';
import { CODE_FENCE } from '../../../model/json-faults.ts';
import { at, badLine, cleanLine, MAX_ROW_LENGTH, readLines, readText, type DatasetLine } from './lines.ts';

const TOTALS = /^\s*(grand |sub)?(totals?|sum|average|mean):?\s*$/i;
const NAME = /^[\p{L}_][\p{L}\p{N}_. -]{0,39}$/u;
/** How far down a header may be. */
const MOST_TITLE_LINES = 20;

interface Header {
  delimiter: string;
  headerLine: number;
  /** Whether a space follows each separator. */
  isPadded?: boolean;
  /** The cells that are not empty. */
  names: string[];
}

/** A line read as a header, by the separator that it uses most. */
function asHeader(text: string, headerLine: number, declared: string | undefined): Header {
  const line = text.split('\r')[0]!;
  const unquoted = line.replaceAll(/"[^"]*"/g, '');
  const byUse = [',', ';', '\t', '|'].toSorted((a, b) => unquoted.split(b).length - unquoted.split(a).length);
  const delimiter = declared ?? byUse[0]!;
  const later = unquoted.split(delimiter).slice(1);
  const isPadded = delimiter !== '\t' && later.length > 0 && later.every((name) => name.startsWith(' '));
  const cells = line.replaceAll(/"([^"]*)"/g, (_, inner: string) => inner.replaceAll(delimiter, ' ')).split(delimiter);
  return { delimiter, headerLine, isPadded, names: cells.map((cell) => cell.trim()).filter(Boolean) };
}

/**
 * The first line, unless that is a title or a note. A later line is the header if it names the usual columns, or if it
 * is the first with several cells and those look like names.
 */
async function findHeader(path: string): Promise<Omit<Header, 'names'>> {
  const above: Header[] = [];
  let declared: string | undefined;
  for await (const [text, line] of readLines(path)) {
    // Excel writes `sep=;` above the header.
    const separator = above.length === 0 ? /^"?sep=(.)"?\r?$/i.exec(text)?.[1] : undefined;
    declared ??= separator;
    if (separator || /^[\s,;|"]*$/.test(text)) continue;
    const header = asHeader(text, line, declared);
    const { names } = header;
    const usual = names.filter(isUsualColumn).length;
    const isFirstWide = names.length > 1 && above.every((title) => title.names.length === 1);
    // One word alone, such as `question`, is the header of a file with one column.
    const followsTitle = above.length > 0 && !/^\w+$/.test(above[0]!.names.join(' '));
    if (above.length === 0 ? usual > 0 : usual > 1) return header;
    if (isFirstWide && above.length > 0 && usual > 0) return header;
    if (
      followsTitle &&
      (isFirstWide
        ? !header.isPadded && names.every((name) => NAME.test(name))
        : above.every((title) => title.names.length === 1) && usual === 1)
    )
      return header;
    if (above.push(header) > MOST_TITLE_LINES) break;
  }
  return above[0] ?? { delimiter: ',', headerLine: 1 };
}

export async function* readCsv(path: string): AsyncGenerator<DatasetLine> {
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
  let written: string[] = [];
  let nextLine = headerLine;
  try {
    for await (const record of pipeline(readText(path), parser, () => {}) as AsyncIterable<string[]>) {
      const cells = record.map((cell) => cell.replaceAll('\r\n', '\n'));
      const line = nextLine;
      nextLine += cells.join('').split('\n').length;
      if (cells.every((cell) => cell.trim() === '')) continue;
      if (cells.length === 1 && cells[0]!.trim() === '```') throw badLine(path, line, CODE_FENCE);
      if (!columns) {
        columns = at(`${path}:${line}`, () => columnNames(cells));
        written = cells;
        continue;
      }
      const names = columns;
      // Only the first column may lack a name, as a data frame's index does.
      if (cells.some((cell, index) => index > 0 && !names[index] && cell.trim() !== '')) {
        const fix = `Each column needs a name, and text that holds "${delimiter}" must be quoted.`;
        throw badLine(path, line, `The row has more cells than the header has names. ${fix}`);
      }
      // Such as a line of totals or of units, which would be scored as an empty answer.
      if (names.includes('query') && !names.some((name, index) => CONTENT_COLUMNS.has(name) && cells[index]?.trim())) {
        throw badLine(path, line, 'The row has no query and no response. Fill it in, or delete it.');
      }
      const filled = cells.filter((cell, index) => CONTENT_COLUMNS.has(names[index]!) && cell.trim());
      if (names.indexOf('response') > 0 && filled.length === 1 && filled[0] === cells[0] && TOTALS.test(cells[0]!)) {
        throw badLine(path, line, 'This is a line of totals, not a row. Delete it.');
      }
      const entries = names.flatMap((name, index) => (name ? [[written[index], cells[index] ?? '']] : []));
      const { row } = cleanLine(path, line, Object.fromEntries(entries));
      yield { row: Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)), line };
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
