import type { ItemStatus, Run } from '../../api/evals-shapes.ts';
import { idsOf } from '../../assemble/inspection.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import type { JsonObject } from '../../model/json.ts';
import { codeOf } from '../../model/outcome.ts';
import type { Criterion, Verdict } from '../../model/result.ts';
import { rowFromTurn, turnFromRow } from '../../model/row.ts';
import { addOutcome, emptyTally, type Tally } from '../../model/stats.ts';
import { createTurn, type Turn } from '../../model/turn.ts';
import type { Content } from './store/contents.ts';
import type { Item } from './store/items.ts';
import type { RunStore } from './store/store.ts';
import { emptyProgress, type Progress, type Task } from './store/tasks.ts';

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
  rows: Tally;
  /** In the order of the plan's criteria. */
  tallies: Tally[];
  unscored: Run['unscored'];
}

export type RunTask = Task<RunPlan, RunProgress>;

export function getRun(store: RunStore, id: string): RunTask {
  return store.tasks.get(id, 'run') as RunTask;
}

export function emptyRunProgress(criteria: Criterion[], total: number | null): RunProgress {
  return { ...emptyProgress(total), rows: emptyTally(), tallies: criteria.map(emptyTally), unscored: [] };
}

/** azd's order: one failure fails the row, and a row passes only where nothing errored. */
export function rowStatus(statuses: ItemStatus[]): ItemStatus {
  return (['failed', 'errored', 'passed'] as const).find((status) => statuses.includes(status)) ?? 'skipped';
}

export function countItem(progress: RunProgress, { status, outcomes }: Item): void {
  const passed = status === 'passed';
  progress.done++;
  addOutcome(progress.rows, passed || status === 'failed' ? { status: 'scored', passed, score: +passed } : { status });
  for (const [index, outcome] of outcomes.entries()) {
    addOutcome(progress.tallies[index]!, outcome);
    if (outcome.status === 'scored') continue;
    const code = codeOf(outcome);
    const known = progress.unscored.find((entry) => entry.code === code);
    if (known) known.count++;
    else progress.unscored.push({ status: outcome.status, code, count: 1, example: outcome.detail });
  }
}

export function hasErrors({ progress }: RunTask): boolean {
  return progress.tallies.some(({ errored }) => errored > 0);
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
