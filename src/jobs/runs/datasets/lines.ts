import { createReadStream } from 'node:fs';
import { cannotRead } from '../../../config/text-file.ts';
import { cleanRow } from '../../../model/clean-row.ts';
import { UserError } from '../../../model/errors.ts';
import type { JsonObject } from '../../../model/json.ts';

export interface DatasetLine {
  row: JsonObject;
  /** The line that the row starts on, or in a JSON document, its number. */
  line: number;
}

export const MAX_ROW_LENGTH = 8 * 2 ** 20;
export const TOO_LONG = 'The row is longer than the limit of 8 MiB.';

export function badLine(path: string, line: number, problem: string): UserError {
  return new UserError('invalid_dataset', `${path}:${line}: ${problem}`);
}

/** Calls `read`, and adds `place` to any error that it throws. */
export function at<Value>(place: string, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw error instanceof UserError ? new UserError(error.code, `${place}: ${error.message}`) : error;
  }
}

export function cleanLine(path: string, line: number, row: JsonObject): DatasetLine {
  return { row: at(`${path}:${line}`, () => cleanRow(row)), line };
}

export async function* readText(path: string): AsyncGenerator<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  try {
    for await (const bytes of createReadStream(path)) yield decoder.decode(bytes, { stream: true });
    yield decoder.decode();
  } catch (error) {
    throw cannotRead('invalid_dataset', path, error);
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
      if (rest.length > maxLength) throw badLine(path, line, TOO_LONG);
      if (index === pieces.length - 1) break;
      yield [rest, line++];
      rest = '';
    }
  }
  yield [rest, line];
}
