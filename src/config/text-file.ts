import { readFileSync } from 'node:fs';
import { messageOf, UserError } from '../model/errors.ts';

/** For a failure to read `file`, or to decode it with a fatal `TextDecoder`. */
export function cannotRead(code: string, file: string, error: unknown): UserError {
  const cause = error instanceof TypeError ? 'it is not UTF-8 text; save it as UTF-8' : messageOf(error);
  return new UserError(code, `Cannot read ${file}: ${cause}`);
}

/** A small file that a person wrote, without its byte-order mark, and with no line that ends in CR alone. */
export function readTextFile(file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file)).replaceAll(/\r(?!\n)/g, '\n');
  } catch (error) {
    throw cannotRead('invalid_config', file, error);
  }
}
