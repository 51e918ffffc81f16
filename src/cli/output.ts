import { reportOf } from '../model/error-report.ts';

export interface GlobalOptions {
  config?: string;
  output?: 'table' | 'json';
  debug?: boolean;
}

// Control characters other than tab and newline, and the marks that reorder text.
const UNPRINTABLE = /(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Users' text stays text: an escape sequence in it is shown, not obeyed. */
export function printable(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replaceAll(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function print(text: string = ''): void {
  process.stdout.write(`${printable(text)}\n`);
}

/** For notes and warnings, which never mix with a command's output. */
export function printNote(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  // The escapes that `printable` writes are JSON's own, so the value is unchanged.
  print(JSON.stringify(value, null, 2));
}

export function printError(error: unknown, { output, debug }: GlobalOptions): void {
  const { code, message, suggestion } = reportOf(error);
  if (output === 'json') printJson({ error: { code, message, suggestion } });
  else printNote(`ERROR: ${message}${suggestion ? `\n${suggestion}` : ''}`);
  if (debug && error instanceof Error) printNote(error.stack ?? '');
}
