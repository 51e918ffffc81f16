import { idsOf } from '../../assemble/inspection.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Criterion } from '../../model/result.ts';
import { rowFromTurn, turnFromRow } from '../../model/row.ts';
import { createTurn, type Turn } from '../../model/turn.ts';
import type { Content } from '../../store/runs/contents.ts';
import type { RunTables } from '../../store/runs/store.ts';
import type { Job, JobProgress } from '../../store/runs/jobs.ts';
import type { RowResults } from '../../store/runs/score-vector.ts';
import { emptyProgress } from '../job.ts';
import { addAttempt, emptyAttempts, type Attempts } from './attempts.ts';
import { addRow, emptyTotals, type RunTotals } from './totals.ts';

/** From `from` up to but not including `to`, in milliseconds since the epoch. */
export interface TimeWindow {
  from: number;
  to: number;
}

/** The conversations that had not ended when a window did: when each one's first turn was received, by a hash of its id. */
export type ConversationStarts = Record<string, number>;

export function oldestOf(conversations: ConversationStarts): number {
  return Object.values(conversations).reduce((oldest, time) => Math.min(oldest, time), Infinity);
}

/** A schedule's window. A conversation is scored in the window in which it ends. */
export interface RunWindow extends TimeWindow {
  /** What the window before left open. */
  carried?: ConversationStarts | undefined;
  /** Whether conversations that are still going on are left to the next window. */
  leavesOpen?: boolean | undefined;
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
  /** How many times each row is run. Absent for once. */
  repeat?: number | undefined;
  /** The run whose rows and answers this one scores again. No target is asked. */
  rescores?: string | undefined;
  /** The eval's own judge, where the run has another. A simulated user stays with it. */
  declared?: Pick<EvalDefinition, 'judge'> | undefined;
  /** Whether the run uses another model than the one that its judge's prices are for. */
  isUnpriced?: true | undefined;
  /** Set by a schedule: the turns that arrived in it, instead of the source's own window. */
  window?: RunWindow | undefined;
  metadata: Record<string, string>;
}

export interface RunProgress extends JobProgress {
  totals: RunTotals;
  attempts?: Attempts | undefined;
  leftOpen?: ConversationStarts | undefined;
}

export type RunJob = Job<RunPlan, RunProgress>;

export function getRun(store: RunTables, id: string): Promise<RunJob> {
  return store.jobs.get(id, 'run') as Promise<RunJob>;
}

export function emptyRunProgress(
  { criteria, repeat }: Pick<RunPlan, 'criteria' | 'repeat'>,
  total: number | null,
): RunProgress {
  return {
    ...emptyProgress(total),
    totals: emptyTotals(criteria.length),
    attempts: repeat ? emptyAttempts(repeat) : undefined,
  };
}

export function countItem(
  progress: RunProgress,
  item: RowResults & { position: number },
  probability: number | undefined,
): void {
  progress.done++;
  addRow(progress.totals, item, probability);
  if (progress.attempts) addAttempt(progress.attempts, item);
}

export function hasErrors({ progress }: RunJob): boolean {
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
