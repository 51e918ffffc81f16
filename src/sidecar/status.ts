import type { Health } from '../alerts/problem-monitor.ts';
import type { Status } from '../api/status.ts';
import type { Config } from '../config/load.ts';
import { judgesByKey } from '../config/sections/judge.ts';
import type { Exporter } from '../export/exporter.ts';
import type { Backlog } from '../model/log.ts';
import type { Problem } from '../model/problem.ts';
import type { Intake } from '../receive/intake.ts';
import type { Budgets } from '../sample/budgets.ts';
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
  schedules: { problems(): Problem[] };
}

/** What a sidecar tells the others on its store. */
type Report = { problems: Problem[]; hasJudged: boolean; hasExported: boolean };

/** A schedule may use a judge that no live eval does. */
const usesJudge = ({ config, pipeline }: Parts): boolean =>
  pipeline.evals.judged.length > 0 ||
  judgesByKey(config)
    .values()
    .some((judge) => judge.base_url !== undefined);

function ownProblems(parts: Parts): Problem[] {
  const { access, budget } = parts.pipeline;
  const others = problemsOf(usesJudge(parts) ? budget.view : undefined, parts.exporters, Date.now());
  return [...(access.problem ? [access.problem] : []), ...others, ...parts.schedules.problems()];
}

const othersReports = ({ membership }: Pipeline): Report[] =>
  (membership?.others ?? []).flatMap(({ report, isExpired }) =>
    isExpired || !report.problems ? [] : (report as Report),
  );

/** Those of all sidecars on the store, with each cause of a subject's problem once. */
function allProblems(parts: Parts): Problem[] {
  const all = [...ownProblems(parts), ...othersReports(parts.pipeline).flatMap(({ problems }) => problems)];
  return [...Map.groupBy(all, ({ subject, cause }) => `${subject} ${cause}`).values()].map(([first]) => first!);
}

/** Tells the other sidecars how this one is, and gives the health of them all, for alerts. */
export function shareHealth(parts: Parts): () => Health {
  const { pipeline, exporters } = parts;
  let hasJudged = false;
  pipeline.recorder.on('results', (recorded) => {
    hasJudged ||= recorded.some(({ results }) =>
      results.some(({ criterion, outcome }) => criterion.judgeModel !== null && outcome.status === 'scored'),
    );
  });
  const own = (): Report => ({
    problems: ownProblems(parts),
    hasJudged,
    hasExported: exporters
      .map((exporter) => exporter.status())
      .every(({ lastDeliveredAt, backlog }) => lastDeliveredAt !== null || backlog.bytes === 0),
  });
  pipeline.report = own;
  return () => {
    const reports = [own(), ...othersReports(pipeline)];
    const hasWorked = (kind: Problem['kind']): boolean =>
      kind === 'exporter'
        ? reports.every((each) => each.hasExported)
        : kind === 'store' || kind === 'schedule' || reports.some((each) => each.hasJudged);
    return { problems: allProblems(parts), hasWorked };
  };
}

/** `of` is the config key that the budget stands under: `judge`, `judges.NAME` or `evals.NAME`. */
function limitsOf(budgets: Budgets): { of: string; name: string; limit: number; spent: number }[] {
  return budgets.usage().map(({ subject, name, amount, spent }) => {
    return { of: subject.slice(0, -`.budget.${name}`.length), name, limit: amount, spent };
  });
}

function judgeStatus(config: Config, budgets: Budgets): Status['judge'] {
  const limits = limitsOf(budgets);
  const judges = [...judgesByKey(config)].map(([key, { model }]) => {
    const { tokens, dollars } = budgets.spentToday(key);
    return { key, model: model ?? null, tokens_today: tokens, usd_today: dollars };
  });
  const budget = limits.filter(({ of }) => of === 'judge').map(({ name, limit, spent }) => ({ name, limit, spent }));
  return {
    model: config.judge.model ?? null,
    budget,
    other_budgets: limits.filter(({ of }) => of !== 'judge'),
    judges,
  };
}

export function statusOf(parts: Parts): Status {
  const { config, startedAt, receivers, intake, exporters, pipeline } = parts;
  const { evals, queue, budget, membership } = pipeline;
  const pending = queue.status();
  return {
    started_at: startedAt,
    store: {
      engine: pipeline.access.database.engine,
      sidecars: 1 + (membership?.others.filter(({ isExpired }) => !isExpired).length ?? 0),
    },
    problems: allProblems(parts),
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
      open_conversations: pipeline.conversations.size,
    },
    judge: usesJudge(parts) ? judgeStatus(config, budget.view) : null,
    evals: evals.all.map((live) => ({
      name: live.definition.name,
      evaluators: live.scorer.criteria.map(({ name }) => name),
      unmatched: pipeline.matches.unmatched(live) ?? null,
    })),
  };
}

const secondsSince = (time: number | null): number => (time === null ? 0 : (Date.now() - time) / 1000);

export function declareGauges(parts: Parts): void {
  const { exporters, pipeline } = parts;
  const { queue, budget } = pipeline;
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
  gauge('problems', "This sidecar's problems now, by kind.", ['kind'], (metric) => {
    const problems = ownProblems(parts);
    for (const kind of ['judge', 'budget', 'exporter', 'store', 'schedule']) {
      metric.set({ kind }, problems.filter((problem) => problem.kind === kind).length);
    }
  });
  for (const part of ['limit', 'spent'] as const) {
    gauge(
      `judge_budget_${part}`,
      `The judge budget's ${part === 'limit' ? 'limits' : 'use in the current window'}.`,
      ['limit', 'of'],
      (metric) => {
        for (const usage of limitsOf(budget.view)) metric.set({ limit: usage.name, of: usage.of }, usage[part]);
      },
    );
  }
  const plain: [name: string, help: string, read: () => number][] = [
    ['pending_results', 'Results that wait for a judge or a custom evaluator.', () => queue.status().results],
    [
      'oldest_pending_seconds',
      'How long the oldest pending result has waited.',
      () => secondsSince(queue.status().oldestAt),
    ],
    ['open_conversations', 'Conversations that have not closed yet.', () => pipeline.conversations.size],
    ['resident_memory_bytes', "The process's resident memory.", () => process.memoryUsage.rss()],
    [
      'cpu_seconds',
      "The process's CPU time so far.",
      () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6,
    ],
  ];
  for (const [name, help, read] of plain) gauge(name, help, [], (metric) => metric.set(read()));
}
