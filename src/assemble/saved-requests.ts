import { basename } from 'node:path';
import { jsonFault } from '../model/json-faults.ts';
import { tryParseJson } from '../model/json.ts';
import { checkRequest } from '../otlp/check.ts';
import { decodeLogs, decodeSpans } from '../otlp/decode.ts';
import { jsonToProtobuf } from '../otlp/from-json.ts';
import { MalformedRequestError } from '../otlp/schema.ts';
import type { Records } from './assembler.ts';
import { requestsInExport } from './export-formats.ts';

const SIGNAL_KEY = /^\s*\{\s*"resource_?(spans|logs|metrics)"\s*:/i;
/** Signs that an export needs converting: older field names, ids in base64, or a second signal. */
const NOT_PLAIN = /"instrumentation_?library|"trace_?id":\s*"[^"]{22}=="|,\s*"resource_?(spans|logs)"/i;

function decode(signal: 'traces' | 'logs', bytes: Buffer): Records {
  checkRequest(signal, bytes);
  return signal === 'traces' ? { spans: decodeSpans(bytes) } : { logs: decodeLogs(bytes) };
}

function decodeRequest(text: string): Records {
  const signal = SIGNAL_KEY.exec(text)![1]!.toLowerCase();
  if (signal === 'metrics') return {};
  const name = signal === 'spans' ? 'traces' : 'logs';
  return decode(name, jsonToProtobuf(name, text));
}

function notJson(text: string): MalformedRequestError {
  const { line, problem } = jsonFault(text);
  return new MalformedRequestError(
    `It is not valid JSON. ${text.trim().includes('\n') ? `Line ${line}: ` : ''}${problem}`,
  );
}

function decodeJson(text: string): Records[] {
  if (SIGNAL_KEY.test(text) && !NOT_PLAIN.test(text)) {
    try {
      return [decodeRequest(text)];
    } catch (error) {
      throw tryParseJson(text) === undefined ? notJson(text) : error;
    }
  }
  const value = tryParseJson(text);
  if (value === undefined) throw notJson(text);
  const requests = requestsInExport(value);
  if (requests.length === 0)
    throw new MalformedRequestError(
      'Not OTLP/JSON, nor an export of Tempo or Jaeger: it has no resourceSpans, resourceLogs, batches or spans.',
    );
  return requests.map((request) => decodeRequest(JSON.stringify(request)));
}

function* linesOf(bytes: Buffer): Generator<string> {
  // Line by line, since a Collector's file can be longer than a string may be.
  for (let start = 0; start < bytes.length;) {
    const end = bytes.indexOf('\n', start) + 1 || bytes.length;
    yield new TextDecoder().decode(bytes.subarray(start, end));
    start = end;
  }
}

/** The requests in one saved file: a protobuf body, a JSON body or export, or one on each line. */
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
      if (!/^\s*[[{]/.test(line)) {
        const expected = 'The file must hold JSON, or JSON on each line, with no comment or fence around.';
        throw new MalformedRequestError(`Line ${number} does not start a JSON object or array. ${expected}`);
      }
      // Either each line is a request, or the whole file is one.
      if (tryParseJson(line) === undefined) return yield* decodeJson(new TextDecoder().decode(bytes));
      isFirst = false;
      yield* decodeJson(line);
      continue;
    }
    try {
      yield* decodeJson(line);
    } catch (error) {
      if (!(error instanceof MalformedRequestError)) throw error;
      // The Collector may be in the middle of writing its last line.
      onNote(`Passed over line ${number} of ${path}. ${error.message}`);
    }
  }
}
