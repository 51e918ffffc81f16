import type { Attributes } from '../../model/attributes.ts';
import { createTurn, type Turn } from '../../model/turn.ts';
import { conversationIdIn } from '../dialects/standard-attributes.ts';
import { nonEmpty } from '../messages/values.ts';
import type { Reading } from '../reading.ts';
import type { Call } from './call.ts';
import { filterAttributes } from './filter-attributes.ts';
import { lineage } from './placement.ts';

/** Agent Framework gives the previous response's id here when the server keeps the history. */
export function isConversationId(id: string | undefined): id is string {
  return id !== undefined && !id.startsWith('resp_');
}

export function serviceNameOf(resource: Attributes): string {
  return nonEmpty(resource['service.name']) ?? '';
}

/** The fields that say where a call came from. An agent's are taken from the outermost span that has them. */
export function originOf(traceId: string, call: Call): Turn {
  const { content, reading } = call;
  const nodes = lineage(content.node);
  const readings: Reading[] = [reading];
  for (const node of nodes) if (node.content && node.content !== content) readings.push(node.content.reading);
  const named =
    readings.findLast(({ agentName, kind }) => agentName && kind === 'agent') ??
    readings.findLast(({ agentName }) => agentName);
  const attributes = filterAttributes(nodes);
  const serviceName = serviceNameOf(content.resource);
  return createTurn({
    traceId,
    spanId: content.node.id,
    answerSpanId: content.node.id,
    startTime: content.start,
    endTime: content.end,
    serviceName,
    agentName:
      named?.agentName ??
      nonEmpty(
        attributes['gen_ai.agent.name'] ??
          content.resource['gen_ai.agent.name'] ??
          attributes['gen_ai.workflow.name'] ??
          serviceName,
      ) ??
      null,
    agentId: (named ?? reading).agentId ?? null,
    agentVersion:
      (named ?? reading).agentVersion ??
      nonEmpty(attributes['gen_ai.agent.version'] ?? content.resource['gen_ai.agent.version']) ??
      null,
    conversationId:
      readings.findLast((each) => isConversationId(each.conversationId))?.conversationId ??
      [conversationIdIn(attributes)].find(isConversationId) ??
      null,
    responseId: reading.responseId ?? null,
    model: reading.model ?? null,
    resource: content.resource,
    attributes,
    system: call.system,
    finishReason: call.wantsTools ? 'tool_calls' : call.finishReason,
    failed: reading.failed,
  });
}
