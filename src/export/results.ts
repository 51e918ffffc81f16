// No result has an operation name, a provider, messages or `gen_ai.usage.*`: those make a record a model call.
import type { ResultsConfig } from '../config/sections/results.ts';
import { EVALUATION_EVENT, RESULT_ID, type Attributes } from '../model/attributes.ts';
import type { Payload } from '../model/log.ts';
import type { Criterion, Result } from '../model/result.ts';
import type { Turn } from '../model/turn.ts';
import { Writer } from '../otlp/encode.ts';
import { CHILDREN_TAG } from '../otlp/walk.ts';
import {
  asEvaluationEvent,
  LOG_ATTRIBUTE,
  logBelow,
  logBody,
  resultPayload,
  SCOPE_NAME,
  SPAN_ATTRIBUTE,
  spanBelow,
  spanId,
  spanName,
} from './records.ts';

type Shape = ResultsConfig['shapes'][number];

interface TurnResults {
  turn: Turn;
  results: Result[];
  settings: ResultsConfig;
}

/** Encoded fields for each of a result's three shapes. */
type Fields = Record<Shape, Buffer>;

/** About what a record takes, so that a request's buffer rarely has to grow. */
const RECORD_BYTES = { traces: 700, logs: 1700 };
const SHAPES: Shape[] = ['span', 'event', 'trace'];
const MOST_KNOWN_VERDICTS = 64;

/**
 * Dimensions that stay off results. With one of the first kind, Microsoft's workbooks would count a result as a model
 * call. The others are the result's own attributes.
 */
const RESERVED_KEY =
  /^gen_ai\.(operation\.name|system|provider\.name|usage\..*)$|^(turnmark|gen_ai\.evaluation)\.|^(error\.type|internal_properties|microsoft\.custom_event\.name)$/;

/** The Agents workbook reads thresholds and ranges from this JSON text, whose values are all strings. */
function internalProperties({ scale, evaluator, version }: Criterion): string {
  return JSON.stringify({
    'gen_ai.evaluation.threshold': String(scale.threshold),
    'gen_ai.evaluation.min_value': String(scale.min),
    'gen_ai.evaluation.max_value': String(scale.max),
    'gen_ai.evaluation.desirable_direction': scale.direction,
    'gen_ai.evaluation.type': scale.type,
    'gen_ai.evaluator.name': evaluator,
    'gen_ai.evaluator.version': version,
  });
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

/** The fields that come from the turn, for its results of this time. */
function turnFields(turn: Turn, time: number): Fields {
  const [convention, ofTrace]: [Attributes, Attributes] = [{}, {}];
  if (turn.responseId) convention['gen_ai.response.id'] = ofTrace['gen_ai.response.id'] = turn.responseId;
  for (const key in turn.dimensions) if (!RESERVED_KEY.test(key)) convention[key] ??= turn.dimensions[key]!;
  // The Foundry dashboard filters this row by it. It counts model calls among spans only.
  if (turn.model) ofTrace['gen_ai.request.model'] = turn.model;
  return {
    span: spanBelow(new Writer(), turn, time).attributes(SPAN_ATTRIBUTE, convention).finish(),
    event: logBelow(new Writer(), turn, time).attributes(LOG_ATTRIBUTE, withAgent(convention, turn)).finish(),
    trace: logBelow(new Writer(), turn, time).attributes(LOG_ATTRIBUTE, ofTrace).finish(),
  };
}

/** The fields that come from the criterion and its verdict. */
function verdictFields(result: Result, hasComment: boolean): Fields {
  const { evalName, criterion, outcome, sampling } = result;
  // Rows under the plain name stay a uniform sample, since Microsoft's workbooks do not weight.
  const name = sampling?.isTargeted ? `${criterion.name}_targeted` : criterion.name;
  const recordName = `gen_ai.evaluation.${name}`;
  // A row of the uniform sample is weighted as if there were no targeted rows, so that the plain name is right by itself.
  const probability = result.probability * (sampling && !sampling.isTargeted ? sampling.uniformShare : 1);
  const shared: Attributes = {
    'turnmark.eval.name': evalName,
    'turnmark.evaluator.version': criterion.version,
    'turnmark.sample.probability': probability,
  };
  if (criterion.judgeModel) shared['turnmark.judge.model'] = criterion.judgeModel;
  if (outcome.status === 'errored') shared['error.type'] = outcome.cause;
  const convention: Attributes = { ...shared, 'gen_ai.evaluation.name': name };
  const ofTrace: Attributes = { ...shared, 'event.name': recordName, 'gen_ai.evaluator.name': name };
  let body = recordName;
  if (outcome.status === 'scored') {
    convention['gen_ai.evaluation.score.value'] = ofTrace['gen_ai.evaluation.score'] = outcome.score;
    convention['gen_ai.evaluation.score.label'] = outcome.passed ? 'pass' : 'fail';
    convention['gen_ai.evaluation.explanation'] = outcome.explanation;
    if (hasComment) body = JSON.stringify({ comment: outcome.explanation });
  } else convention['turnmark.error.detail'] = outcome.detail;
  const ofEvent = {
    'microsoft.custom_event.name': EVALUATION_EVENT,
    internal_properties: internalProperties(criterion),
  };
  const event = asEvaluationEvent(new Writer(1024)).attributes(LOG_ATTRIBUTE, convention);
  return {
    span: spanName(new Writer(), recordName).attributes(SPAN_ATTRIBUTE, convention).finish(),
    event: event.attributes(LOG_ATTRIBUTE, ofEvent).finish(),
    trace: logBody(new Writer(), body).attributes(LOG_ATTRIBUTE, ofTrace).finish(),
  };
}

/** Most turns get one of a few verdicts from each check, so each of those is encoded once for a batch. */
class KnownVerdicts {
  readonly #byExplanation = new Map<string, { result: Result; hasComment: boolean; fields: Fields }[]>();

  fieldsOf(result: Result, hasComment: boolean): Fields {
    const { outcome } = result;
    if (outcome.status !== 'scored' || result.sampling) return verdictFields(result, hasComment);
    let alike = this.#byExplanation.get(outcome.explanation);
    if (!alike) this.#byExplanation.set(outcome.explanation, (alike = []));
    for (const known of alike)
      if (known.hasComment === hasComment && isSameVerdict(known.result, result)) return known.fields;
    const fields = verdictFields(result, hasComment);
    if (alike.length < MOST_KNOWN_VERDICTS) alike.push({ result, hasComment, fields });
    return fields;
  }
}

function isSameVerdict(a: Result, b: Result): boolean {
  if (a.criterion !== b.criterion || a.evalName !== b.evalName || a.probability !== b.probability) return false;
  const [first, second] = [a.outcome, b.outcome];
  return (
    first.status === 'scored' &&
    second.status === 'scored' &&
    first.score === second.score &&
    first.passed === second.passed
  );
}

/**
 * Scored and errored results as OTLP. Every byte follows from the turn and the result, so a replay gives the same
 * records. They bear the time of the result, which Application Insights accepts however old the turn is.
 */
export function encodeResults(batch: TurnResults[]): Payload[] {
  const count = batch.reduce((sum, { results }) => sum + results.length, 0);
  const [spans, logs] = [new Writer(count * RECORD_BYTES.traces), new Writer(count * RECORD_BYTES.logs)];
  const items = { traces: 0, logs: 0 };
  const verdicts = new KnownVerdicts();

  function write({ turn, results, settings }: TurnResults): void {
    let ofTurn: Fields | undefined;
    let time = NaN;
    for (const result of results) {
      if (result.outcome.status === 'skipped') continue;
      if (result.time !== time) ofTurn = turnFields(turn, (time = result.time));
      const ofVerdict = verdicts.fieldsOf(result, settings.comment);
      for (const shape of SHAPES) {
        if (!settings.shapes.includes(shape)) continue;
        const isSpan = shape === 'span';
        const request = isSpan ? spans : logs;
        const record = request.open(CHILDREN_TAG);
        if (isSpan) spanId(request, result.id);
        request.copy(ofTurn![shape]).attribute(isSpan ? SPAN_ATTRIBUTE : LOG_ATTRIBUTE, RESULT_ID, result.id);
        request.copy(ofVerdict[shape]).close(record);
        items[isSpan ? 'traces' : 'logs']++;
      }
    }
  }

  for (const [resource, ofResource] of Map.groupBy(batch, ({ turn }) => turn.resource)) {
    spans.resource(resource, SCOPE_NAME, () => logs.resource(resource, SCOPE_NAME, () => ofResource.forEach(write)));
  }
  return [
    ...(items.traces > 0 ? [resultPayload('traces', items.traces, spans)] : []),
    ...(items.logs > 0 ? [resultPayload('logs', items.logs, logs)] : []),
  ];
}
