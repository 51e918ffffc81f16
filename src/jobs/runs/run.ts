import { idsOf } from '../../assemble/inspection.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Criterion, Verdict } from '../../model/result.ts';
import { rowFromTurn, turnFromRow } from '../../model/row.ts';
import { createTurn, type Turn } from '../../model/turn.ts';
import type { Content } from './store/contents.ts';
import type { RunStore } from './store/store.ts';
import { emptyProgress, type Progress, type Task } from './store/tasks.ts';
import { addRow, emptyTotals, type RowResults, type RunTotals } from './totals.ts';

/** From `from` up to but not including `to`, in milliseconds since the epoch. */
export interface TimeWindow {
  from: number;
  to: number;
}

/** All that a run depends on, fixed when it starts. */
export interface RunPlan {
  name: string;
  definition: EvalDefinition;
  /** The registered evaluators that it uses. Code is never stored: it is looked up in the config. */
  evaluators: { name: string; version: string; definition: JsonObject }[];
  criteria: Criterion[];
  dataset?: { name: string; version: string } | undefined;
  /** 0 is no limit. */
  maxSamples: number;
  /** Set by a schedule: the turns that arrived in it, instead of the source's own window. */
  window?: TimeWindow | undefined;
  metadata: Record<string, string>;
}

export interface RunProgress extends Progress {
  totals: RunTotals;
}

export type RunTask = Task<RunPlan, RunProgress>;

export function getRun(store: RunStore, id: string): RunTask {
  return store.tasks.get(id, 'run') as RunTask;
}

export function emptyRunProgress(criteria: Criterion[], total: number | null): RunProgress {
  return { ...emptyProgress(total), totals: emptyTotals(criteria.length) };
}

export function countItem(progress: RunProgress, item: RowResults): void {
  progress.done++;
  addRow(progress.totals, item);
}

export function hasErrors({ progress }: RunTask): boolean {
  return progress.totals.evaluators.some(({ tally }) => tally.errored > 0);
}

export function turnOf(holds: Content['holds'], json: string): Turn {
  return holds === 'rows' ? turnFromRow(JSON.parse(json)) : createTurn(JSON.parse(json));
}

/** A stored row or turn as the API and exports show it. */
export function sourceRow(holds: Content['holds'], json: string): JsonObject {
  if (holds === 'rows') return JSON.parse(json);
  const turn = turnOf(holds, json);
  return { ...Object.fromEntries(Object.entries(idsOf(turn)).filter(([, id]) => id)), ...rowFromTurn(turn) };
}

/** A run's finished turns with their verdicts, which is all that exporting them needs. */
export function* runVerdicts(store: RunStore, id: string): Generator<{ turn: Turn; verdicts: Verdict[] }> {
  const run = getRun(store, id);
  if (run.content === null) return;
  const { holds } = store.contents.get(run.content);
  for (const { json, outcomes } of store.items.all(run)) {
    const verdicts = outcomes.map((outcome, index) => ({ criterion: run.plan.criteria[index]!, outcome }));
    yield { turn: turnOf(holds, json), verdicts };
  }
}
