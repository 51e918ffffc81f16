import type { Status } from '../api/status.ts';
import type { Config } from '../config/load.ts';
import type { Exporter } from '../export/exporter.ts';
import type { Backlog } from '../model/log.ts';
import type { Intake } from '../receive/intake.ts';
import { gauge } from '../telemetry/metrics.ts';
import { setupWarnings } from '../telemetry/setup-warnings.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { problemsOf } from './problems.ts';

export interface Parts {
  config: Config;
  startedAt: number;
  receivers: Status['receivers'];
  intake: Intake;
  exporters: Exporter[];
  pipeline: Pipeline;
}

export function statusOf({ config, startedAt, receivers, intake, exporters, pipeline }: Parts): Status {
  const { evals, waiting, scoring, budget } = pipeline;
  const pending = waiting.status();
  // A schedule may use a judge that no live eval does.
  const usesJudge =
    config.judge.base_url !== undefined ||
    evals.all.some(({ scorer }) => scorer.criteria.some(({ judgeModel }) => judgeModel !== null));
  return {
    started_at: startedAt,
    problems: problemsOf(usesJudge ? budget : undefined, exporters, Date.now()),
    warnings: setupWarnings(Date.now()),
    receivers,
    received_items: intake.acceptedItems,
    exporters: exporters.map((exporter) => {
      const { backlog, lastDeliveredAt, lastError } = exporter.status();
      return {
        name: exporter.name,
        backlog_bytes: backlog.bytes,
        oldest_at: backlog.oldestAt,
        last_delivered_at: lastDeliveredAt,
        last_error: lastError,
      };
    }),
    scoring: {
      backlog_bytes: pipeline.reader?.backlog().bytes ?? 0,
      pending_turns: pending.turns,
      oldest_pending_at: pending.oldestAt,
      open_conversations: scoring.conversations.size,
    },
    judge: usesJudge ? { model: config.judge.model ?? null, budget: budget.usage(Date.now()) } : null,
    evals: evals.all.map((live) => ({
      name: live.definition.name,
      evaluators: live.scorer.criteria.map(({ name }) => name),
      unmatched: scoring.matches.unmatched(live) ?? null,
    })),
  };
}

const secondsSince = (time: number | null): number => (time === null ? 0 : (Date.now() - time) / 1000);

export function declareGauges(parts: Parts): void {
  const { exporters, pipeline } = parts;
  const { waiting, budget, scoring } = pipeline;
  const backlogs = (): (Backlog & { reader: string })[] => [
    ...exporters.map((exporter) => ({ reader: exporter.name, ...exporter.status().backlog })),
    ...(pipeline.reader ? [{ reader: 'scoring', ...pipeline.reader.backlog() }] : []),
  ];
  gauge('backlog_bytes', 'Telemetry that an exporter, or scoring, has yet to finish.', ['reader'], (metric) => {
    for (const { reader, bytes } of backlogs()) metric.set({ reader }, bytes);
  });
  gauge('backlog_age_seconds', 'The age of the oldest entry in that backlog.', ['reader'], (metric) => {
    for (const { reader, oldestAt } of backlogs()) metric.set({ reader }, secondsSince(oldestAt));
  });
  gauge('problems', 'Problems that the status lists now, by kind.', ['kind'], (metric) => {
    const { problems } = statusOf(parts);
    for (const kind of ['judge', 'budget', 'exporter']) {
      metric.set({ kind }, problems.filter((problem) => problem.kind === kind).length);
    }
  });
  for (const part of ['limit', 'spent'] as const) {
    gauge(
      `judge_budget_${part}`,
      `The judge budget's ${part === 'limit' ? 'limits' : 'use in the current window'}.`,
      ['limit'],
      (metric) => {
        for (const usage of budget.usage(Date.now())) metric.set({ limit: usage.name }, usage[part]);
      },
    );
  }
  const plain: [name: string, help: string, read: () => number][] = [
    ['pending_results', 'Results that wait for a judge or a custom evaluator.', () => waiting.status().results],
    [
      'oldest_pending_seconds',
      'How long the oldest pending result has waited.',
      () => secondsSince(waiting.status().oldestAt),
    ],
    ['open_conversations', 'Conversations that have not closed yet.', () => scoring.conversations.size],
    ['resident_memory_bytes', "The process's resident memory.", () => process.memoryUsage.rss()],
    [
      'cpu_seconds',
      "The process's CPU time so far.",
      () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6,
    ],
  ];
  for (const [name, help, read] of plain) gauge(name, help, [], (metric) => metric.set(read()));
}
