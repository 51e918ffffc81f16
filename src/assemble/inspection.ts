import type { JsonObject } from '../model/json.ts';
import type { Turn } from '../model/turn.ts';

/** A turn's ids and origin, under their public names. */
export function idsOf(turn: Turn): Record<string, string | null> {
  return {
    trace_id: turn.traceId,
    span_id: turn.spanId,
    service_name: turn.serviceName,
    agent_name: turn.agentName,
    conversation_id: turn.conversationId,
    response_id: turn.responseId,
  };
}

/** A turn as `inspect -o json` prints it. */
export function inspectionOf(turn: Turn): JsonObject {
  return {
    ...idsOf(turn),
    system: turn.system,
    query: turn.query,
    response: turn.response,
    tool_calls: turn.toolCalls.map((call) => ({ name: call.name, arguments: call.arguments, result: call.result })),
    tool_definitions: turn.toolDefinitions,
    context: turn.context,
    failed: turn.failed,
    scorable: turn.skip === null,
    skip_reason: turn.skip && `${turn.skip.reason}: ${turn.skip.detail}`,
    answer_source: turn.answerSource?.kind ?? null,
    answer_rule: turn.answerSource?.rule ?? null,
  };
}
