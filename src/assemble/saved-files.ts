import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { AssemblyConfig } from '../config/sections/assembly.ts';
import { messageOf, UserError } from '../model/errors.ts';
import { gunzip } from '../otlp/payload.ts';
import { Assembler, type ClosedTurn } from './assembler.ts';
import { compileMappings } from './dialects/mapped.ts';
import { requestsIn } from './saved-requests.ts';
import { UnreadSpans } from './unread-spans.ts';

const READABLE = /\.(pb|binpb|json|jsonl|ndjson)(\.gz)?$|\.gz$/i;

async function readBytes(path: string): Promise<Buffer> {
  const bytes = await readFile(path);
  return bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzip(bytes) : bytes;
}

async function filesIn(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const paths = entries.filter((entry) => !entry.isDirectory()).map((entry) => join(entry.parentPath, entry.name));
  return paths.sort(new Intl.Collator('en', { numeric: true }).compare);
}

/** The turns in saved OTLP bodies and exports, in start-time order. */
export async function assembleSavedFiles(
  paths: string[],
  { limits, onNote }: { limits: AssemblyConfig; onNote: (note: string) => void },
): Promise<ClosedTurn[]> {
  // Every trace stays open until the last file is read, so the bounds on open traces would only cut turns short.
  const assembler = new Assembler({ limits: { ...limits, max_open_traces: Infinity, max_open_size: Infinity } });
  const unread = new UnreadSpans(compileMappings(limits.mappings));
  let offset = 0;
  const addFile = async (path: string): Promise<void> => {
    for (const records of requestsIn(path, await readBytes(path), onNote)) {
      unread.add(records);
      assembler.add(records, { offset: offset++, now: 0 });
    }
  };
  for (const path of paths) {
    const stats = await stat(path).catch((error: NodeJS.ErrnoException) => {
      throw new UserError('not_found', error.code === 'ENOENT' ? `There is no file or folder ${path}.` : error.message);
    });
    if (!stats.isDirectory()) {
      await addFile(path).catch((error: unknown) => {
        throw new UserError('unreadable_file', `Cannot read ${path}. ${messageOf(error)}`);
      });
      continue;
    }
    for (const file of await filesIn(path)) {
      if (!READABLE.test(file)) onNote(`Passed over ${file}. It is not named like saved OTLP.`);
      else await addFile(file).catch((error: unknown) => onNote(`Passed over ${file}. ${messageOf(error)}`));
    }
  }
  const closed = assembler.closeAll().sort((a, b) => a.turn.startTime - b.turn.startTime);
  for (const note of unread.notes(closed)) onNote(note);
  return closed;
}
