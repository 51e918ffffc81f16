import { extname } from 'node:path';
import { readCsv } from './csv.ts';
import { readJson } from './json.ts';
import type { DatasetLine } from './lines.ts';

export function isCsv(path: string): boolean {
  return ['.csv', '.tsv'].includes(extname(path).toLowerCase());
}

/** Streams the rows of a JSONL, JSON or CSV file. A bad row is a `UserError` that names the file and the line. */
export function readDataset(path: string): AsyncIterable<DatasetLine> {
  return isCsv(path) ? readCsv(path) : readJson(path);
}
