import { ProtobufLogsSerializer, ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer';
import type { ResultsConfig } from '../config/sections/results.ts';
import { RESULT_ID, type Attributes } from '../model/attributes.ts';
import type { Payload, Signal } from '../model/log.ts';
import type { Criterion, Result } from '../model/result.ts';
import type { Turn } from '../model/turn.ts';
import { createPayload } from '../otlp/payload.ts';

// No result has an operation name, a provider, messages or `gen_ai.usage.*`: those make a record a model call.

export const EVENT_NAME = 'gen_ai.evaluation.result';
const SCOPE = { name: 'turnmark' };
export const SAMPLED = 1;
const INFO = 9;
const SDK_INTERNAL_KIND = 0;
// A judge's failure is not the app's, so it must not show among the app's failed dependencies.
const UNSET_STATUS = { code: 0 };
const NONE: never[] = [];

type Time = [seconds: number, nanoseconds: number];
type SdkSpans = Parameters<typeof ProtobufTraceSerializer.serializeRequest>[0];
type SdkLogs = Parameters<typeof ProtobufLogsSerializer.serializeRequest>[0];

const descriptions = new WeakMap<Criterion, string>();

/** The Agents workbook reads thresholds and ranges from this JSON text, whose values are all strings. */
function internalProperties(criterion: Criterion): string {
  const { scale } = criterion;
  const text =
    descriptions.get(criterion) ??
    JSON.stringify({
      'gen_ai.evaluation.threshold': String(scale.threshold),
      'gen_ai.evaluation.min_value': String(scale.min),
      'gen_ai.evaluation.max_value': String(scale.max),
      'gen_ai.evaluation.desirable_direction': scale.direction,
      'gen_ai.evaluation.type': scale.type,
      'gen_ai.evaluator.name': criterion.evaluator,
      'gen_ai.evaluator.version': criterion.version,
    });
  descriptions.set(criterion, text);
  return text;
}

/** Rows under the plain name stay a uniform sample, since Microsoft's workbooks do not weight. */
function nameOf({ criterion, sampling }: Result): string {
  return sampling?.isTargeted ? `${criterion.name}_targeted` : criterion.name;
}

function sharedAttributes(turn: Turn, result: Result): Attributes {
  const { id, evalName, criterion, outcome, sampling } = result;
  // A row of the uniform sample is weighted as if there were no targeted rows, so that the plain name is right by itself.
  const probability = result.probability * (sampling && !sampling.isTargeted ? sampling.uniformShare : 1);
  const attributes: Attributes = {
    [RESULT_ID]: id,
    'turnmark.eval.name': evalName,
    'turnmark.evaluator.version': criterion.version,
    'turnmark.sample.probability': probability,
  };
  if (criterion.judgeModel) attributes['turnmark.judge.model'] = criterion.judgeModel;
  if (turn.responseId) attributes['gen_ai.response.id'] = turn.responseId;
  if (outcome.status === 'errored') attributes['error.type'] = outcome.cause;
  return attributes;
}

/** With one of these, Microsoft's workbooks would count a result as a model call. */
const MODEL_CALL_KEY = /^gen_ai\.(operation\.name|system|provider\.name|usage\..*)$/;

function conventionAttributes(turn: Turn, result: Result): Attributes {
  const { outcome } = result;
  const attributes = sharedAttributes(turn, result);
  for (const key in turn.dimensions) if (!MODEL_CALL_KEY.test(key)) attributes[key] ??= turn.dimensions[key]!;
  attributes['gen_ai.evaluation.name'] = nameOf(result);
  if (outcome.status === 'scored') {
    attributes['gen_ai.evaluation.score.value'] = outcome.score;
    attributes['gen_ai.evaluation.score.label'] = outcome.passed ? 'pass' : 'fail';
    attributes['gen_ai.evaluation.explanation'] = outcome.explanation;
  } else attributes['turnmark.error.detail'] = outcome.detail;
  return attributes;
}

function eventAttributes(turn: Turn, result: Result): Attributes {
  const attributes = conventionAttributes(turn, result);
  attributes['microsoft.custom_event.name'] = EVENT_NAME;
  attributes.internal_properties = internalProperties(result.criterion);
  return withAgent(attributes, turn);
}

/** Adds which agent answered, and in which conversation. */
export function withAgent(attributes: Attributes, turn: Turn): Attributes {
  if (turn.agentId) attributes['gen_ai.agent.id'] = turn.agentId;
  if (turn.agentName) attributes['gen_ai.agent.name'] = turn.agentName;
  if (turn.agentVersion) attributes['gen_ai.agent.version'] = turn.agentVersion;
  if (turn.conversationId) attributes['gen_ai.conversation.id'] = turn.conversationId;
  if (turn.model) attributes['turnmark.turn.model'] = turn.model;
  return attributes;
}

function traceAttributes(turn: Turn, result: Result, name: string): Attributes {
  const attributes = sharedAttributes(turn, result);
  attributes['event.name'] = name;
  attributes['gen_ai.evaluator.name'] = nameOf(result);
  if (result.outcome.status === 'scored') attributes['gen_ai.evaluation.score'] = result.outcome.score;
  // The Foundry dashboard filters this row by it. It counts model calls among spans only.
  if (turn.model) attributes['gen_ai.request.model'] = turn.model;
  return attributes;
}

function payloadOf(signal: Signal, items: number, bytes: Uint8Array): Payload {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return createPayload({ signal, origin: 'result', items, bytes: buffer, gzipped: false });
}

export const timeOf = (milliseconds: number): Time => [
  Math.floor(milliseconds / 1000),
  Math.floor(milliseconds % 1000) * 1e6,
];

/** A log record below this span, as the SDK's serializer takes it. */
export function logRecordOf(
  resource: { attributes: Attributes },
  spanContext: { traceId: string; spanId: string; traceFlags: number } | undefined,
  time: Time,
  { eventName, body, attributes }: { eventName: string | undefined; body: string; attributes: Attributes },
): object {
  return {
    resource,
    instrumentationScope: SCOPE,
    spanContext,
    hrTime: time,
    hrTimeObserved: time,
    severityNumber: INFO,
    eventName,
    body,
    attributes,
  };
}

export function encodeLogs(logs: object[]): Payload {
  return payloadOf('logs', logs.length, ProtobufLogsSerializer.serializeRequest(logs as SdkLogs)!);
}

/**
 * Scored and errored results as OTLP. Every byte follows from the turn and the result, so a replay gives the same
 * records. They bear the time of the result, which Application Insights accepts however old the turn is.
 */
export function encodeResults(batch: { turn: Turn; results: Result[]; settings: ResultsConfig }[]): Payload[] {
  const spans: object[] = [];
  const logs: object[] = [];
  const resources = new Map<Attributes, { attributes: Attributes }>();
  for (const { turn, results, settings } of batch) {
    const resource = resources.get(turn.resource) ?? { attributes: turn.resource };
    resources.set(turn.resource, resource);
    const judged = { traceId: turn.traceId, spanId: turn.spanId, traceFlags: SAMPLED };
    const addLog = (time: Time, eventName: string | undefined, body: string, attributes: Attributes): number =>
      logs.push(logRecordOf(resource, judged, time, { eventName, body, attributes }));

    for (const result of results) {
      const { outcome } = result;
      if (outcome.status === 'skipped') continue;
      const name = `gen_ai.evaluation.${nameOf(result)}`;
      const time = timeOf(result.time);
      if (settings.shapes.includes('span')) {
        const context = { traceId: turn.traceId, spanId: result.id.slice(0, 16), traceFlags: SAMPLED };
        spans.push({
          resource,
          instrumentationScope: SCOPE,
          spanContext: () => context,
          parentSpanContext: judged,
          name,
          kind: SDK_INTERNAL_KIND,
          startTime: time,
          endTime: time,
          attributes: conventionAttributes(turn, result),
          status: UNSET_STATUS,
          events: NONE,
          links: NONE,
        });
      }
      if (settings.shapes.includes('event')) addLog(time, EVENT_NAME, EVENT_NAME, eventAttributes(turn, result));
      if (settings.shapes.includes('trace')) {
        const hasComment = settings.comment && outcome.status === 'scored';
        const body = hasComment ? JSON.stringify({ comment: outcome.explanation }) : name;
        addLog(time, undefined, body, traceAttributes(turn, result, name));
      }
    }
  }
  const payloads: Payload[] = [];
  if (spans.length > 0) {
    payloads.push(payloadOf('traces', spans.length, ProtobufTraceSerializer.serializeRequest(spans as SdkSpans)!));
  }
  if (logs.length > 0) payloads.push(encodeLogs(logs));
  return payloads;
}
