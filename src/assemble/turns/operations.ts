import { answerSource } from '../../model/answer-source.ts';
import { createTurn, type Turn } from '../../model/turn.ts';
import type { Reading } from '../reading.ts';
import { dialogueOf, stepsIn, type Call } from './call.ts';
import { filterAttributes } from './filter-attributes.ts';
import { serviceNameOf } from './origin.ts';
import { lineage } from './placement.ts';
import { skipOf } from './skip.ts';
import type { Group } from './threads.ts';
import { toolCallsOf } from './tool-calls.ts';

/** What is kept of a model call once its turn has closed, so that its span and its trace can be freed. */
interface KeptCall extends Pick<Turn, 'spanId' | 'startTime' | 'endTime' | 'resource' | 'attributes'> {
  reading: Reading;
}

function keep(turn: Turn, { content: { node, start, end, resource }, reading }: Call): KeptCall {
  const attributes = node.id === turn.answerSpanId ? turn.attributes : filterAttributes(lineage(node));
  return { spanId: node.id, startTime: start, endTime: end, resource, attributes, reading };
}

function buildOperation(turn: Turn, { reading, ...span }: KeptCall): Turn {
  const call = dialogueOf(reading);
  const shown = stepsIn(call);
  const operation = createTurn({
    ...span,
    level: 'operation',
    traceId: turn.traceId,
    answerSpanId: span.spanId,
    serviceName: serviceNameOf(span.resource),
    agentName: turn.agentName,
    agentId: turn.agentId,
    agentVersion: turn.agentVersion,
    conversationId: turn.conversationId,
    userId: turn.userId,
    dimensions: turn.dimensions,
    upstreamProbability: turn.upstreamProbability,
    responseId: reading.responseId ?? null,
    model: reading.model ?? null,
    usage: reading.usage,
    system: call.system,
    history: call.messages.slice(0, Math.max(call.queryAt, 0)),
    query: call.query,
    steps: shown.concat(call.wantsTools ? (reading.output ?? []) : []),
    response: call.answer,
    answerSource: call.answer === null ? undefined : answerSource(call.reading.scratchpad ? 'scratchpad' : 'last_call'),
    finishReason: call.wantsTools ? 'tool_calls' : call.finishReason,
    toolCalls: toolCallsOf([call], call.wantsTools ? [] : shown),
    toolDefinitions: reading.toolDefinitions ?? [],
    context: span.spanId === turn.answerSpanId ? turn.context : [],
    failed: reading.failed,
  });
  operation.skip = skipOf(operation, call);
  if (operation.skip?.reason === 'unfinished')
    operation.skip = { reason: 'not_applicable', detail: 'This model call asked for a tool and gave no answer.' };
  return operation;
}

/** Gives a function that builds each model call of a turn, to be judged on its own prompt and output. */
export function operationsOf(turn: Turn, { threads }: Group): () => Turn[] {
  const kept: KeptCall[] = [];
  for (const { calls } of threads) for (const call of calls) kept.push(keep(turn, call));
  return () => kept.map((call) => buildOperation(turn, call)).sort((a, b) => a.startTime - b.startTime);
}
