import { EVALUATION_EVENT, RESULT_ID, type Attributes } from '../model/attributes.ts';
import {
  DEFAULT_FEEDBACK_NAME,
  isPositiveOn,
  LONGEST_COMMENT,
  LONGEST_FEEDBACK_NAME,
  type Feedback,
} from '../model/feedback.ts';
import { isObject, tryParseJson } from '../model/json.ts';
import type { Payload, Signal } from '../model/log.ts';
import { decodeLogs, decodeSpans } from '../otlp/decode.ts';
import type { LogRecord, Span } from '../otlp/records.ts';

const GOOD_LABEL = /^(pass(ed)?|good|(thumbs?[ _-]?)?up|positive|liked?|yes|true|correct|helpful|relevant|👍)$/iu;
const BAD_LABEL =
  /^(fail(ed)?|bad|(thumbs?[ _-]?)?down|negative|disliked?|no|false|incorrect|unhelpful|irrelevant|not[ _-].*|👎)$/iu;

const textOf = (value: unknown): string | null => (typeof value === 'string' && value !== '' ? value : null);

function valueOf(score: unknown): boolean | number | undefined {
  const value = typeof score === 'string' ? tryParseJson(score.toLowerCase()) : score;
  return typeof value === 'boolean' || Number.isFinite(value) ? (value as boolean | number) : undefined;
}

/** Azure's SDKs give the scale in a JSON text whose values are strings. */
function statedMeaning(attributes: Attributes, value: number): boolean | null | undefined {
  const described = tryParseJson(textOf(attributes.internal_properties) ?? '');
  if (!isObject(described)) return undefined;
  const [min, max] = ['min', 'max'].map((end) => Number(described[`gen_ai.evaluation.${end}_value`])) as [
    number,
    number,
  ];
  if (!(min < max)) return undefined;
  const isLowerBetter = described['gen_ai.evaluation.desirable_direction'] === 'decrease';
  return isPositiveOn({ min, max }, isLowerBetter ? min + max - value : value);
}

function feedbackOf(
  attributes: Attributes,
  { traceId, spanId }: { traceId: string; spanId: string },
  time: number,
): Feedback[] {
  // Scores from another Turnmark further up the line are not users' opinions.
  if (RESULT_ID in attributes) return [];
  const label = textOf(attributes['gen_ai.evaluation.score.label'])?.trim() ?? '';
  const labelled = GOOD_LABEL.test(label) ? true : BAD_LABEL.test(label) ? false : undefined;
  const value = valueOf(attributes['gen_ai.evaluation.score.value']) ?? labelled;
  const responseId = textOf(attributes['gen_ai.response.id']);
  if (value === undefined || (traceId === '' && responseId === null)) return [];
  return [
    {
      traceId: traceId || null,
      spanId: spanId || null,
      responseId,
      name: (textOf(attributes['gen_ai.evaluation.name']) ?? DEFAULT_FEEDBACK_NAME).slice(0, LONGEST_FEEDBACK_NAME),
      value,
      isPositive: labelled ?? (typeof value === 'number' ? statedMeaning(attributes, value) : value),
      comment: textOf(attributes['gen_ai.evaluation.explanation'])?.slice(0, LONGEST_COMMENT) ?? null,
      source: 'telemetry',
      time,
    },
  ];
}

interface Found {
  attributes: Attributes;
  record: LogRecord | Span;
  /** The record's position in its request. */
  index: number;
}

function eventsOf(records: (Span | LogRecord)[]): Found[] {
  const found: Found[] = [];
  records.forEach((record, index) => {
    if ('events' in record) {
      for (const { name, attributes } of record.events)
        if (name === EVALUATION_EVENT) found.push({ attributes, record, index });
      return;
    }
    const { eventName, attributes, body } = record;
    const names = [eventName, attributes['event.name'], attributes['microsoft.custom_event.name'], body];
    if (names.includes(EVALUATION_EVENT)) found.push({ attributes, record, index });
  });
  return found;
}

/** The evaluation events of a request. One without any is not decoded. */
function eventsIn(signal: Signal, bytes: Buffer): Found[] {
  if (signal === 'metrics' || !bytes.includes(EVALUATION_EVENT)) return [];
  return eventsOf(signal === 'traces' ? decodeSpans(bytes) : decodeLogs(bytes));
}

/** The feedback that the app sent as log records or span events. `decoded` saves a search if it has every record. */
export function feedbackIn(payload: Payload, receivedAt: number, decoded: (Span | LogRecord)[] = []): Feedback[] {
  if (payload.origin === 'result' || payload.signal === 'metrics' || payload.hasNoEvaluations) return [];
  const events = decoded.length === payload.items ? eventsOf(decoded) : eventsIn(payload.signal, payload.plain());
  return events.flatMap(({ attributes, record }) => feedbackOf(attributes, record, receivedAt));
}

/** The positions of the records that hold an evaluation event about one of these responses. */
export function recordsWithFeedbackOn(signal: Signal, bytes: Buffer, responseIds: ReadonlySet<string>): number[] {
  return eventsIn(signal, bytes)
    .filter(({ attributes }) => responseIds.has(textOf(attributes['gen_ai.response.id']) ?? ''))
    .map(({ index }) => index);
}
