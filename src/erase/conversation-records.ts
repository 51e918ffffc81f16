import { claim, read } from '../assemble/dialects/index.ts';
import type { Mapping } from '../assemble/dialects/mapped.ts';
import { structured, unquoted } from '../assemble/messages/values.ts';
import { isObject } from '../model/json.ts';
import type { Signal } from '../model/log.ts';
import { decodeLogs, decodeSpans } from '../otlp/decode.ts';
import type { LogRecord, Span } from '../otlp/records.ts';

/** Such as `session.id`, `threadId` or `app.conversation`. */
const CONVERSATION_KEY = /(conversation|session|thread)([._:-]?(uu)?id|[._:-]?key)?$/i;
/** OpenTelemetry's name for a thread of the operating system, whose small numbers would match other users' records. */
const SYSTEM_THREAD = 'thread.id';
/** An id inside messages or a tool's data is something that another conversation talks about. */
const CONTENT_KEY = /(^|[._:])(input|output|message|content|prompt|completion|argument|arg|result)s?($|[._:])/i;
const DEEPEST = 8;

/** Looks through maps, and through JSON that an attribute or a log's body holds as text. */
function holdsId(value: unknown, id: string, depth: number = 0): boolean {
  const fields = structured(value);
  if (!isObject(fields) || depth > DEEPEST) return false;
  return Object.entries(fields).some(([key, inner]) => {
    const isId = CONVERSATION_KEY.test(key) && key !== SYSTEM_THREAD;
    const text = typeof inner === 'number' || typeof inner === 'bigint' ? String(inner) : inner;
    if (isId && (text === id || unquoted(text) === id)) return true;
    return !CONTENT_KEY.test(key) && holdsId(inner, id, depth + 1);
  });
}

function belongsTo(record: Span | LogRecord, id: string, mappings: Mapping[]): boolean {
  if (holdsId(record.attributes, id) || holdsId(record.resource, id)) return true;
  if ('body' in record) return holdsId(record.body, id);
  if (record.events.some(({ attributes }) => holdsId(attributes, id))) return true;
  // The assembler has the last word, so that a new dialect needs nothing here.
  const claimed = claim(record, mappings);
  return claimed !== undefined && read(claimed, undefined).conversationId === id;
}

/** False where decoding the request cannot find the id. */
function mayHold(bytes: Buffer, id: string): boolean {
  // A numeric id may have been sent as an integer, whose digits are not in the bytes.
  if (/^-?\d+$/.test(id)) return true;
  // JSON may escape any other character.
  return id.split(/[^\w.:-]+/).every((part) => bytes.includes(part));
}

/** The records of a request that name the conversation, each with its position. `traceId` is empty for one without. */
export function recordsOfConversation(
  signal: Signal,
  bytes: Buffer,
  id: string,
  mappings: Mapping[],
): { traceId: string; index: number }[] {
  if (!mayHold(bytes, id)) return [];
  const records = signal === 'traces' ? decodeSpans(bytes) : decodeLogs(bytes);
  return records.flatMap((record, index) =>
    belongsTo(record, id, mappings) ? { traceId: record.traceId, index } : [],
  );
}
