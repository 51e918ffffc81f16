import { once } from 'node:events';
import { createWriteStream, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { messageOf, UserError } from '../../model/errors.ts';
import { printable } from '../output.ts';
import type { Session } from './session.ts';

type Text = Iterable<string> | AsyncIterable<string>;

export async function writeFile(file: string, text: Text, overwrite: boolean | undefined): Promise<void> {
  try {
    mkdirSync(dirname(file), { recursive: true });
    await pipeline(text, createWriteStream(file, { flags: overwrite ? 'w' : 'wx', highWaterMark: 2 ** 20 }));
  } catch (error) {
    if (error instanceof UserError) throw error;
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code === 'EEXIST' && syscall === 'open')
      throw new UserError('conflict', `${file} exists. Add --force to overwrite it.`);
    throw new UserError('cannot_write', `Cannot write ${file}: ${messageOf(error)}`);
  }
}

/** Streams `text` to a file and says so, or where the file is `-`, to stdout and says nothing else. */
export async function writeOutput(
  session: Session,
  file: string,
  text: Text,
  { format, overwrite, about }: { format: string; overwrite: boolean | undefined; about: object },
): Promise<void> {
  if (file !== '-') {
    await writeFile(file, text, overwrite);
    return session.report({ ...about, format, file }, () => `Wrote ${file}.`);
  }
  if (session.isJson && format !== 'json') {
    throw new UserError('usage', `With -o json, stdout holds JSON alone. Give --output-file for the ${format}.`);
  }
  for await (const piece of text) {
    if (!process.stdout.write(process.stdout.isTTY ? printable(piece) : piece)) await once(process.stdout, 'drain');
  }
}
