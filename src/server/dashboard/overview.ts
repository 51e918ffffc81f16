import type { OverviewRequest } from '../../api/dashboard.ts';
import type { EvaluatorTrend, Figures, Overview, Trend } from '../../api/dashboard-shapes.ts';
import { figuresOf } from '../../api/figures.ts';
import { UserError } from '../../model/errors.ts';
import { MOST_GROUPS } from '../../model/format.ts';
import { addTally, coverageOf, emptyTally, summarize } from '../../model/stats.ts';
import type { Queries } from '../../store/database/database.ts';
import type { Cell } from '../../store/results/cells.ts';
import { isDimension } from '../../store/results/dimension-sums.ts';
import { isSourceColumn, storedCriteria, type StoredCriterion } from '../../store/results/slice.ts';
import { turnSpan, Trends } from '../../store/results/trends.ts';
import { suitableRange, windowOf } from './time-window.ts';

function totalsOf(cells: Cell[]): Figures {
  const tally = cells.reduce(addTally, emptyTally());
  const pending = cells.reduce((sum, cell) => sum + cell.pending, 0);
  return { ...figuresOf(tally), pending, coverage: coverageOf(tally, pending) };
}

function trendOf(cells: Cell[], slots: number): Trend {
  const tallies = Array.from({ length: slots }, emptyTally);
  // A bucket can lie in the future if another machine's clock wrote it.
  for (const cell of cells) addTally(tallies[Math.min(cell.slot, slots - 1)]!, cell);
  const steps = tallies.map(summarize);
  const series = {
    pass_rate: steps.map(({ passRate }) => passRate),
    low: steps.map(({ interval }) => interval?.low ?? null),
    high: steps.map(({ interval }) => interval?.high ?? null),
    mean: steps.map(({ mean }) => mean),
    scored: steps.map(({ passed, failed }) => passed + failed),
  };
  return { ...totalsOf(cells), series };
}

function evaluatorTrend(versions: StoredCriterion[], cells: Cell[], slots: number, values: string[]): EvaluatorTrend {
  const newestId = cells.reduce((newest, cell) => (cell.slot >= newest.slot ? cell : newest)).criterionId;
  const { name, scale, judgeModel } = versions.find(({ id }) => id === newestId)!.criterion;
  const trend = trendOf(cells, slots);
  const total = (key: 'tokens' | 'lagMs'): number => cells.reduce((sum, cell) => sum + cell[key], 0);
  const scored = trend.passed + trend.failed;
  const parts = values.length === 0 ? [] : [...Map.groupBy(cells, ({ part }) => part)].toSorted(([a], [b]) => a - b);
  return {
    name,
    scale,
    judge_model: judgeModel,
    versions: versions.length,
    ...trend,
    lag_ms: scored === 0 ? null : total('lagMs') / scored,
    tokens: total('tokens'),
    groups: parts.map(([part, ofPart]) => ({ value: values[part] ?? null, ...trendOf(ofPart, slots) })),
  };
}

/** `database` is absent for a folder that no sidecar has written to. */
export async function overviewOf(
  database: Queries | undefined,
  request: OverviewRequest,
  now: number,
): Promise<Overview> {
  const span = database && (await turnSpan(database));
  const { range = suitableRange(span, now), from, to, split, ...slice } = request;
  const { window, times } = windowOf({ range, from, to }, now);
  if (database && split && !isSourceColumn(split) && !(await isDimension(database, split, to ?? now + 1))) {
    throw new UserError(
      'invalid_request',
      `No recent turn has the dimension "${split}".`,
      'See `dimensions` in the config.',
    );
  }

  const trends = database && (await Trends.of(database, window, slice, split));
  // By name, so that a value keeps its colour while the volumes change.
  const parts = ((await trends?.busiest(MOST_GROUPS)) ?? []).toSorted((a, b) =>
    a.value.localeCompare(b.value, 'en', { numeric: true }),
  );
  const values = parts.map(({ value }) => value);
  const cells = (await trends?.cells(parts)) ?? [];
  const cellsOf = Map.groupBy(cells, ({ criterionId }) => criterionId);
  const criteria = (database ? await storedCriteria(database) : []).filter(({ id }) => cellsOf.has(id));
  const evals = [...Map.groupBy(criteria, ({ evalName }) => evalName)].map(([name, ofEval]) => ({
    name,
    evaluators: [...Map.groupBy(ofEval, ({ criterion }) => criterion.name).values()].map((versions) =>
      evaluatorTrend(
        versions,
        versions.flatMap(({ id }) => cellsOf.get(id)!),
        times.length,
        values,
      ),
    ),
  }));

  return {
    range,
    times,
    to: window.to ?? null,
    step_ms: window.step,
    has_tokens: trends?.readsRollups ?? true,
    last_turn_at: span?.last ?? null,
    split_values: values,
    totals: totalsOf(cells),
    evals,
    unscored: (await trends?.unscored()) ?? [],
    missing_content: (await trends?.missingContent()) ?? [],
  };
}
