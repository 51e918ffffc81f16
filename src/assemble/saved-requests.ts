import { basename } from 'node:path';
import { isObject, tryParseJson } from '../model/json.ts';
import { checkRequest } from '../otlp/check.ts';
import { decodeLogs, decodeSpans } from '../otlp/decode.ts';
import { jsonToProtobuf } from '../otlp/from-json.ts';
import { MalformedRequestError } from '../otlp/schema.ts';
import type { Records } from './assembler.ts';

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

/** The requests in one saved file: a protobuf body, a JSON body, or one on each line. */
export function* requestsIn(path: string, bytes: Buffer, onNote: (note: string) => void): Generator<Records> {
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
