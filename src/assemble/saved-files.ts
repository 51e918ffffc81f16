import { readdir, readFile, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { AssemblyConfig } from '../config/sections/assembly.ts';
import { messageOf, UserError } from '../model/errors.ts';
import { isObject, tryParseJson } from '../model/json.ts';
import { checkRequest } from '../otlp/check.ts';
import { decodeLogs, decodeSpans } from '../otlp/decode.ts';
import { jsonToProtobuf } from '../otlp/from-json.ts';
import { gunzip } from '../otlp/payload.ts';
import type { LogRecord, Span } from '../otlp/records.ts';
import { MalformedRequestError } from '../otlp/schema.ts';
import { Assembler, type ClosedTurn } from './assembler.ts';

type Records = { spans?: Span[]; logs?: LogRecord[] };

const READABLE = /\.(pb|binpb|json|jsonl|ndjson)(\.gz)?$|\.gz$/i;
const SIGNAL_KEY = /"resource_?(spans|logs|metrics)"\s*:/i;

function decode(signal: 'traces' | 'logs', bytes: Buffer): Records {
  checkRequest(signal, bytes);
  return signal === 'traces' ? { spans: decodeSpans(bytes) } : { logs: decodeLogs(bytes) };
}

function decodeJson(text: string): Records {
  const signal = SIGNAL_KEY.exec(text)?.[1]!.toLowerCase();
  if (signal === undefined) throw new MalformedRequestError('Not OTLP/JSON: it has no resourceSpans or resourceLogs.');
  if (signal === 'metrics') return {};
  const name = signal === 'spans' ? 'traces' : 'logs';
  return decode(name, jsonToProtobuf(name, text));
}

function* linesOf(bytes: Buffer): Generator<string> {
  // Line by line, since a Collector's file can be longer than a string may be.
  for (let start = 0; start < bytes.length;) {
    const end = bytes.indexOf('\n', start) + 1 || bytes.length;
    yield new TextDecoder().decode(bytes.subarray(start, end));
    start = end;
  }
}

function* requestsIn(path: string, bytes: Buffer, onNote: (note: string) => void): Generator<Records> {
  const name = basename(path).toLowerCase();
  if (/\.(bin)?pb(\.gz)?$/.test(name)) {
    const signal = /(?:^|[^a-z])(traces?|spans|logs?|metrics)(?!.*(?:traces|logs|metrics))/.exec(name)?.[1];
    if (!signal) throw new MalformedRequestError('A protobuf body must be named *.traces.pb or *.logs.pb.');
    if (signal !== 'metrics') yield decode(signal.startsWith('log') ? 'logs' : 'traces', bytes);
    return;
  }
  let number = 0;
  let isFirst = true;
  for (const line of linesOf(bytes)) {
    number++;
    if (line.trim() === '') continue;
    if (isFirst) {
      if (!line.trimStart().startsWith('{')) {
        const expected = 'The file must hold one request, or one on each line, with no array, comment or fence around.';
        throw new MalformedRequestError(`Line ${number} does not start a JSON object. ${expected}`);
      }
      // Either each line is a request, or the whole file is one.
      if (!isObject(tryParseJson(line))) return yield decodeJson(new TextDecoder().decode(bytes));
      isFirst = false;
      yield decodeJson(line);
      continue;
    }
    try {
      yield decodeJson(line);
    } catch (error) {
      if (!(error instanceof MalformedRequestError)) throw error;
      // The Collector may be in the middle of writing its last line.
      onNote(`Passed over line ${number} of ${path}. ${error.message}`);
    }
  }
}

async function readBytes(path: string): Promise<Buffer> {
  const bytes = await readFile(path);
  return bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzip(bytes) : bytes;
}

async function filesIn(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const paths = entries.filter((entry) => !entry.isDirectory()).map((entry) => join(entry.parentPath, entry.name));
  return paths.sort(new Intl.Collator('en', { numeric: true }).compare);
}

/** The turns in saved OTLP bodies and the Collector's file-exporter output, in start-time order. */
export async function assembleSavedFiles(
  paths: string[],
  { limits, onNote }: { limits: AssemblyConfig; onNote: (note: string) => void },
): Promise<ClosedTurn[]> {
  // Every trace stays open until the last file is read, so the bounds on open traces would only cut turns short.
  const assembler = new Assembler({ limits: { ...limits, max_open_traces: Infinity, max_open_size: Infinity } });
  let offset = 0;
  const addFile = async (path: string): Promise<void> => {
    for (const records of requestsIn(path, await readBytes(path), onNote))
      assembler.add(records, { offset: offset++, now: 0 });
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
  return assembler.closeAll().sort((a, b) => a.turn.startTime - b.turn.startTime);
}
