import type { TurnDetail, TurnResult } from '../../api/dashboard-shapes.ts';
import { describeAnswerSource } from '../../model/answer-source.ts';
import { codeOf, statusOf } from '../../model/outcome.ts';
import type { Mark } from '../../store/labels.ts';
import type { StoredResult, TurnRecord } from '../../store/results/reader.ts';
import type { TurnContext } from './turn-context.ts';

type OutcomeView = Pick<TurnResult, 'status' | 'score' | 'explanation' | 'code' | 'details'>;

function outcomeView(outcome: StoredResult['outcome']): OutcomeView {
  if (outcome.status === 'scored') {
    const { score, explanation, details } = outcome;
    return { status: statusOf(outcome), score, explanation, code: null, details };
  }
  if (outcome.status === 'pending') return { status: 'pending', score: null, explanation: '', code: null };
  const code = codeOf(outcome);
  return { status: outcome.status, score: null, explanation: outcome.detail, code };
}

export function turnDetail(record: TurnRecord, marks: ReadonlyMap<string, Mark>): Omit<TurnDetail, keyof TurnContext> {
  const { turn, skipReason } = record;
  return {
    id: record.id,
    trace_id: record.traceId,
    span_id: record.spanId,
    level: record.level,
    service_name: record.serviceName,
    agent_name: record.agentName,
    agent_version: record.agentVersion,
    model: record.model,
    received_at: record.receivedAt,
    user: turn?.userId ?? null,
    started_at: turn?.startTime ?? null,
    answer_note: (turn && describeAnswerSource(turn)) ?? null,
    duration_ms: turn && turn.endTime - turn.startTime,
    finish_reason: turn?.finishReason ?? null,
    skip: turn?.skip ?? (skipReason && { reason: skipReason, detail: '' }),
    content: turn && {
      system: turn.system,
      history: turn.history,
      query: turn.query,
      steps: turn.steps,
      response: turn.response,
      context: turn.context,
      tool_calls: turn.toolCalls,
      tool_definitions: turn.toolDefinitions,
    },
    results: record.results.map(({ id, evalName, criterion, outcome, probability, sampling }) => ({
      id,
      eval: evalName,
      name: criterion.name,
      ...outcomeView(outcome),
      scale: criterion.scale,
      judge_model: criterion.judgeModel,
      probability,
      is_targeted: sampling?.isTargeted ?? false,
      mark: marks.get(id) ?? null,
    })),
  };
}
