import type { Attributes } from '../../model/attributes.ts';
import { createTurn, type Turn } from '../../model/turn.ts';
import { conversationIdIn } from '../dialects/gen-ai.ts';
import { nonEmpty } from '../messages/values.ts';
import type { Reading } from '../reading.ts';
import type { SpanNode } from '../trace.ts';
import type { Call } from './call.ts';
import { lineage } from './placement.ts';

const MAX_ATTRIBUTE_LENGTH = 256;
const CONTENT_KEY =
  /(^|[._])(messages?|prompts?|completions?|inputs?|outputs?|instructions|content|text|object|tools|definitions|documents|arguments|args|result|events)(\.|$)|llm_re|toolCalls|_data$|Inputs$|Outputs$|:(in|out)put$/;
const isContentKey = new Map<string, boolean>();

/** What filters may see: short values of the answering span and its ancestors, where the nearest wins. */
export function filterAttributes(nodes: SpanNode[]): Attributes {
  const found: Attributes = {};
  for (let at = nodes.length - 1; at >= 0; at--) {
    const attributes = nodes[at]!.content?.claim?.span.attributes ?? nodes[at]!.attributes;
    for (const key in attributes) {
      const value = attributes[key]!;
      if (typeof value === 'string' ? value.length > MAX_ATTRIBUTE_LENGTH : !isShort(value)) continue;
      let isContent = isContentKey.get(key);
      if (isContent === undefined) {
        if (isContentKey.size > 10_000) isContentKey.clear();
        isContentKey.set(key, (isContent = key === '__proto__' || CONTENT_KEY.test(key)));
      }
      if (!isContent) found[key] = value;
    }
  }
  return found;
}

function isShort(value: unknown): boolean {
  if (!Array.isArray(value)) return typeof value !== 'object';
  return (
    value.length <= 16 && value.every((item) => typeof item !== 'object' && String(item).length <= MAX_ATTRIBUTE_LENGTH)
  );
}

/** Agent Framework gives the previous response's id here when the server keeps the history. */
function isConversationId(id: string | undefined): boolean {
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
