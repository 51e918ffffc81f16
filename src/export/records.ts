// What the spans and log records that Turnmark itself writes have in common, apart from their attributes.
import { EVALUATION_EVENT } from '../model/attributes.ts';
import type { Payload, Signal } from '../model/log.ts';
import type { Writer } from '../otlp/encode.ts';
import { createPayload } from '../otlp/payload.ts';
import { SpanKind } from '../otlp/records.ts';

export const SCOPE_NAME = 'turnmark';
export const SPAN_ATTRIBUTE = 74;
export const LOG_ATTRIBUTE = 50;

const SAMPLED = 1;
const PARENT_IS_LOCAL = 0x100;
const INFO = 9;

interface Parent {
  traceId: string;
  spanId: string;
}

/**
 * A span that takes no time. Its status stays unset: a judge's failure is not the app's, so it must not show among the
 * app's failed dependencies.
 */
export function spanBelow(writer: Writer, { traceId, spanId }: Parent, time: number): Writer {
  writer.id(10, traceId).id(34, spanId).number(48, SpanKind.INTERNAL).time(57, time).time(65, time);
  return writer.close(writer.open(122)).fixed32(133, SAMPLED | PARENT_IS_LOCAL);
}

export const spanId = (writer: Writer, hex: string): Writer => writer.id(18, hex, 8);

export const spanName = (writer: Writer, name: string): Writer => writer.text(42, name);

export function logBelow(writer: Writer, parent: Parent | undefined, time: number): Writer {
  writer.time(9, time).time(89, time).number(16, INFO);
  return parent ? writer.id(74, parent.traceId).id(82, parent.spanId).fixed32(69, SAMPLED) : writer;
}

export const logBody = (writer: Writer, text: string): Writer => writer.value(42, text);

export const asEvaluationEvent = (writer: Writer): Writer =>
  logBody(writer, EVALUATION_EVENT).text(98, EVALUATION_EVENT);

export function resultPayload(signal: Signal, items: number, request: Writer): Payload {
  return createPayload({ signal, origin: 'result', items, bytes: request.finish(), gzipped: false, isOwned: true });
}
