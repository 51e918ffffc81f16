import { hash } from 'node:crypto';
import { EVALUATION_EVENT, RESULT_ID, type Attributes } from '../model/attributes.ts';
import type { Feedback } from '../model/feedback.ts';
import type { Payload } from '../model/log.ts';
import type { Turn } from '../model/turn.ts';
import { Writer } from '../otlp/encode.ts';
import { CHILDREN_TAG } from '../otlp/walk.ts';
import { asEvaluationEvent, LOG_ATTRIBUTE, logBelow, resultPayload, SCOPE_NAME } from './records.ts';
import { withAgent } from './results.ts';

export interface OutgoingFeedback {
  feedback: Feedback;
  /** Absent where the turn never arrived. `turn` is null once its text has gone. */
  about: { traceId: string; spanId: string; serviceName: string; turn: Turn | null } | undefined;
}

function attributesOf({ feedback, about }: OutgoingFeedback): Attributes {
  const { traceId, responseId, name, value, isPositive, comment, time } = feedback;
  const attributes: Attributes = {
    ...(about?.turn && withAgent({}, about.turn)),
    [RESULT_ID]: hash('sha256', JSON.stringify([traceId, responseId, name, time])).slice(0, 32),
    'microsoft.custom_event.name': EVALUATION_EVENT,
    'turnmark.feedback': true,
    'gen_ai.evaluation.name': name,
    'gen_ai.evaluation.score.value': Number(value),
    'gen_ai.evaluation.score.label': isPositive === null ? 'neutral' : isPositive ? 'pass' : 'fail',
  };
  if (comment !== null) attributes['gen_ai.evaluation.explanation'] = comment;
  const response = about?.turn?.responseId ?? responseId;
  if (response) attributes['gen_ai.response.id'] = response;
  return attributes;
}

/** Each as one `gen_ai.evaluation.result` event under its turn. An exporter's `content` setting governs the comment. */
export function encodeFeedback(batch: OutgoingFeedback[]): Payload {
  const request = new Writer();
  for (const outgoing of batch) {
    const { feedback, about } = outgoing;
    const resource = about?.turn?.resource ?? { 'service.name': about?.serviceName ?? 'turnmark' };
    const traceId = about?.traceId ?? feedback.traceId;
    request.resource(resource, SCOPE_NAME, () => {
      const record = request.open(CHILDREN_TAG);
      logBelow(request, traceId ? { traceId, spanId: about?.spanId ?? '' } : undefined, feedback.time);
      asEvaluationEvent(request).attributes(LOG_ATTRIBUTE, attributesOf(outgoing)).close(record);
    });
  }
  return resultPayload('logs', batch.length, request);
}
