import type { Activity, ActivityFigures } from '../api/insights-shapes.ts';
import { MOST_GROUPS } from '../model/format.ts';
import type { Queries } from '../store/database/database.ts';
import {
  describeTurns,
  MEASURES,
  sampleTurns,
  totalWeight,
  type DescribedTurn,
  type Measures,
  type Period,
} from '../store/analysis/samples.ts';
import { isSourceColumn, type Slice } from '../store/results/slice.ts';
import { dimensionsOf } from './findings/facets.ts';

type Row = DescribedTurn & Measures;

function meanOf(rows: Row[], measure: keyof Measures): number | null {
  const known = rows.filter((row) => row[measure] !== null);
  return known.length === 0
    ? null
    : known.reduce((sum, row) => sum + row.weight! * row[measure]!, 0) / totalWeight(known);
}

function latencyOf(rows: Row[]): ActivityFigures['latency_ms'] {
  const timed = rows.filter(({ latencyMs }) => latencyMs !== null).sort((a, b) => a.latencyMs! - b.latencyMs!);
  const quantile = (share: number): number => {
    let left = share * totalWeight(timed);
    return (timed.find(({ weight }) => (left -= weight!) <= 0) ?? timed.at(-1)!).latencyMs!;
  };
  return timed.length === 0 ? null : { median: quantile(0.5), p95: quantile(0.95) };
}

function figuresOf(rows: Row[], scale: number): ActivityFigures {
  return {
    turns: Math.round(totalWeight(rows) * scale),
    latency_ms: latencyOf(rows),
    input_tokens: meanOf(rows, 'inputTokens'),
    output_tokens: meanOf(rows, 'outputTokens'),
    tool_error_rate: meanOf(rows, 'toolFailed'),
    refusal_rate: meanOf(rows, 'refused'),
  };
}

export const NO_ACTIVITY: ActivityFigures = figuresOf([], 1);

/** The busiest values by name, and then all the others under null. */
function splitBy(rows: Row[], dimension: string): [string | null, Row[]][] {
  const groups = [
    ...Map.groupBy(rows, (row) => (isSourceColumn(dimension) ? row[dimension] : (dimensionsOf(row)[dimension] ?? ''))),
  ];
  groups.sort((a, b) => b[1].length - a[1].length);
  const others = groups.splice(MOST_GROUPS).flatMap(([, some]) => some);
  groups.sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }));
  return others.length === 0 ? groups : [...groups, [null, others]];
}

/** The agent's own figures, over the turns that some eval selected. */
export async function activityIn(
  database: Queries,
  scope: Period & Slice & { step: number; split?: string | undefined },
): Promise<Activity> {
  const { from, to, step, split } = scope;
  const { ids, scale } = await sampleTurns(database, scope);
  const rows = (await describeTurns<Measures>(database, ids, scope, MEASURES)).filter(({ weight }) => weight !== null);
  const times = Array.from({ length: Math.ceil((to - from) / step) }, (_, slot) => from + slot * step);
  const trendOf = (some: Row[]): ActivityFigures & { series: ActivityFigures[] } => {
    const slots = Map.groupBy(some, ({ time }) => Math.floor((time - from) / step));
    return { ...figuresOf(some, scale), series: times.map((_, slot) => figuresOf(slots.get(slot) ?? [], scale)) };
  };
  const groups = split === undefined ? [] : splitBy(rows, split);
  return {
    ...trendOf(rows),
    times,
    step_ms: step,
    groups: groups.map(([value, some]) => ({ value, ...trendOf(some) })),
  };
}
