import { claim, read } from '../assemble/dialects/index.ts';
import type { Mapping } from '../assemble/dialects/mapped.ts';
import { structured, unquoted } from '../assemble/messages/values.ts';
import { isObject } from '../model/json.ts';
import type { Signal } from '../model/log.ts';
import { decodeLogs, decodeSpans } from '../otlp/decode.ts';
import type { LogRecord, Span } from '../otlp/records.ts';
import type { Subject } from '../store/results/deletions.ts';

/** Such as `session.id`, `threadId` or `app.conversation`; and `enduser.id` or `metadata.userId`. */
const ID_KEYS: Record<Subject['kind'], RegExp> = {
  conversation: /(conversation|session|thread)([._:-]?(uu)?id|[._:-]?key)?$/i,
  user: /user[._:-]?id$/i,
};
/** OpenTelemetry's name for a thread of the operating system, whose small numbers would match other users' records. */
const SYSTEM_THREAD = 'thread.id';
/** An id inside messages or a tool's data is something that another conversation talks about. */
const CONTENT_KEY = /(^|[._:])(input|output|message|content|prompt|completion|argument|arg|result)s?($|[._:])/i;
const DEEPEST = 8;

/** Looks through maps, and through JSON that an attribute or a log's body holds as text. */
function holdsId(value: unknown, subject: Subject, depth: number = 0): boolean {
  const { kind, id } = subject;
  const fields = structured(value);
  if (!isObject(fields) || depth > DEEPEST) return false;
  return Object.entries(fields).some(([key, inner]) => {
    const isId = ID_KEYS[kind].test(key) && key !== SYSTEM_THREAD;
    const text = typeof inner === 'number' || typeof inner === 'bigint' ? String(inner) : inner;
    if (isId && (text === id || unquoted(text) === id)) return true;
    return !CONTENT_KEY.test(key) && holdsId(inner, subject, depth + 1);
  });
}

function belongsTo(record: Span | LogRecord, subject: Subject, mappings: Mapping[]): boolean {
  if (holdsId(record.attributes, subject) || holdsId(record.resource, subject)) return true;
  if ('body' in record) return holdsId(record.body, subject);
  if (record.events.some(({ attributes }) => holdsId(attributes, subject))) return true;
  if (subject.kind === 'user') return false;
  // The assembler has the last word, so that a new dialect needs nothing here.
  const claimed = claim(record, mappings);
  return claimed !== undefined && read(claimed, undefined).conversationId === subject.id;
}

/** False where decoding the request cannot find the id. */
function mayHold(bytes: Buffer, id: string): boolean {
  // A numeric id may have been sent as an integer, whose digits are not in the bytes.
  if (/^-?\d+$/.test(id)) return true;
  // JSON may escape any other character.
  return id.split(/[^\w.:-]+/).every((part) => bytes.includes(part));
}

/** The records of a request that name the subject, each with its position. `traceId` is empty for one without. */
export function recordsOfSubject(
  signal: Signal,
  bytes: Buffer,
  subject: Subject,
  mappings: Mapping[],
): { traceId: string; index: number }[] {
  if (!mayHold(bytes, subject.id)) return [];
  const records = signal === 'traces' ? decodeSpans(bytes) : decodeLogs(bytes);
  return records.flatMap((record, index) =>
    belongsTo(record, subject, mappings) ? { traceId: record.traceId, index } : [],
  );
}
