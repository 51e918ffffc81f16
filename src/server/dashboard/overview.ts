import type { OverviewRequest } from '../../api/dashboard.ts';
import type { EvaluatorTrend, Figures, Overview, RangeName, Trend } from '../../api/dashboard-shapes.ts';
import { figuresOf } from '../../api/figures.ts';
import { addTally, coverageOf, emptyTally, summarize } from '../../model/stats.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../model/time.ts';
import type { Queries } from '../../store/database/database.ts';
import { storedCriteria, type StoredCriterion } from '../../store/results/slice.ts';
import { turnSpan, Trends, type Cell } from '../../store/results/trends.ts';

const RANGES: Record<RangeName, { length: number; width: number; step: number }> = {
  '15m': { length: 15 * MINUTE_MS, width: MINUTE_MS, step: MINUTE_MS },
  '1h': { length: HOUR_MS, width: MINUTE_MS, step: 2 * MINUTE_MS },
  '24h': { length: DAY_MS, width: HOUR_MS, step: HOUR_MS },
  '7d': { length: 7 * DAY_MS, width: HOUR_MS, step: 6 * HOUR_MS },
  '30d': { length: 30 * DAY_MS, width: DAY_MS, step: DAY_MS },
  '90d': { length: 90 * DAY_MS, width: DAY_MS, step: 2 * DAY_MS },
};

/** As many as have colours that can be told apart. */
const MOST_GROUPS = 6;

/** Ranges start on a step and end with the step in progress, so they reach back by at least their length. */
function startOf(range: RangeName, now: number): number {
  const { length, step } = RANGES[range];
  return now - (now % step) - length;
}

/** A day, or less where all the results are younger, or more where they are all older. */
function suitableRange(span: Awaited<ReturnType<typeof turnSpan>>, now: number): RangeName {
  if (!span) return '15m';
  const reach = (time: number, ranges: RangeName[]): RangeName | undefined =>
    ranges.find((range) => startOf(range, now) <= time);
  return reach(span.first, ['15m', '1h']) ?? reach(span.last, ['24h', '7d', '30d']) ?? '90d';
}

function totalsOf(cells: Cell[]): Figures {
  const tally = cells.reduce(addTally, emptyTally());
  const pending = cells.reduce((sum, cell) => sum + cell.pending, 0);
  return { ...figuresOf(tally), pending, coverage: coverageOf(tally, pending) };
}

function trendOf(cells: Cell[], slots: number): Trend {
  const tallies = Array.from({ length: slots }, emptyTally);
  // A bucket can lie ahead of this clock, where another machine wrote the folder.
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
  const range = request.range ?? suitableRange(span, now);
  const { length, width, step } = RANGES[range];
  const from = startOf(range, now);
  const times = Array.from({ length: length / step + 1 }, (_, slot) => from + slot * step);

  const trends = database && (await Trends.of(database, { width, step, from }, request));
  // By name, so that a value keeps its colour while the volumes change.
  const parts = (request.split ? ((await trends?.busiest(request.split, MOST_GROUPS)) ?? []) : []).toSorted((a, b) =>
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
    step_ms: step,
    last_turn_at: span?.last ?? null,
    split_values: values,
    totals: totalsOf(cells),
    evals,
    unscored: (await trends?.unscored()) ?? [],
    missing_content: (await trends?.missingContent()) ?? [],
  };
}
