import type { EvalDefinition, TraceSource } from '../config/sections/eval.ts';
import { compileTurnExpression, type TurnExpression } from '../config/turn-expression.ts';
import { configError } from '../config/yaml-file.ts';
import type { TestTraceIds } from '../model/test-trace.ts';
import type { Turn } from '../model/turn.ts';
import type { TraceChooser } from '../otlp/decode.ts';
import { drawForText, drawForTrace, SAMPLE_SALT } from './chance.ts';

export type Rejection =
  | 'test'
  | 'service_name'
  | 'agent_name'
  | 'agent_version'
  | 'filter'
  | 'filter_error'
  | 'not_sampled';

/** Which turns an eval scores. Live scoring, runs and `explain` all ask this one matcher. */
export interface Selector {
  /** The share of traces that `choosesTrace` accepts. Every eval's share lies within any larger one. */
  traceRate: number;
  /** Whether a trace is worth decoding. True for every trace that holds a turn that is not rejected. */
  choosesTrace: TraceChooser;
  /** Null for a turn that the eval scores. */
  rejection(turn: Turn): Rejection | null;
}

export const REJECTION_TEXT: Record<Rejection, string> = {
  test: 'a run of `turnmark eval` sent it, as a test',
  service_name: 'its service is not the source.service_name',
  agent_name: 'its agent is not the source.agent_name',
  agent_version: 'its agent version is not the source.agent_version',
  filter: 'source.filter is false for it',
  filter_error: 'source.filter could not be evaluated on it, for instance because it lacks an attribute',
  not_sampled: 'it lies outside the sample_rate',
};

export function chooseTraces(rate: number, tests: TestTraceIds | undefined): TraceChooser {
  return (bytes, position) => !tests?.hasAt(bytes, position) && (rate === 1 || drawForTrace(bytes, position) < rate);
}

function compileFilter(source: TraceSource): TurnExpression['evaluate'] | undefined {
  const refuse = (problem: string): Error => configError(source, ['filter'], `source.filter ${problem}`);
  return source.filter === undefined ? undefined : compileTurnExpression(source.filter, refuse).evaluate;
}

/** Live scoring gives no `tests`, since it never decodes their traces. */
export function compileSelector(definition: EvalDefinition, tests?: TestTraceIds): Selector {
  const { sample_rate: rate, target } = definition;
  const source = definition.source?.type === 'traces' ? definition.source : undefined;
  const agentName = source?.agent_name ?? (target?.type === 'agent' ? target.name : undefined);
  const filter = source && compileFilter(source);
  // A conversation is sampled whole, and its id is known only after assembly.
  const byConversation = definition.evaluation_level === 'conversation';
  const traceRate = byConversation && rate > 0 ? 1 : rate;

  const drawFor = ({ conversationId, traceId }: Turn): number => {
    if (byConversation && conversationId !== null) return drawForText(conversationId, SAMPLE_SALT);
    const id = Buffer.from(traceId, 'hex');
    return id.length === 16 ? drawForTrace(id, 0) : drawForText(traceId, SAMPLE_SALT);
  };
  return {
    traceRate,
    choosesTrace: chooseTraces(traceRate, tests),
    rejection(turn) {
      if (tests?.has(turn.traceId)) return 'test';
      if (source?.service_name !== undefined && source.service_name !== turn.serviceName) return 'service_name';
      if (agentName !== undefined && agentName !== (turn.agentName ?? turn.serviceName)) return 'agent_name';
      if (source?.agent_version !== undefined && source.agent_version !== turn.agentVersion) return 'agent_version';
      const matches = filter ? filter(turn) : true;
      if (matches !== true) return matches === false ? 'filter' : 'filter_error';
      return rate === 1 || drawFor(turn) < rate ? null : 'not_sampled';
    },
  };
}
