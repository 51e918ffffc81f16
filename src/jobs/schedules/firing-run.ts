import type { Config } from '../../config/load.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { UserError } from '../../model/errors.ts';
import { canonicalJson } from '../../model/json.ts';
import { queueRun } from '../runs/plan.ts';
import { runVerdicts, type RunTask } from '../runs/run.ts';
import { FIRING } from '../runs/store/erase.ts';
import { RunStore } from '../runs/store/store.ts';
import { executeTask } from '../runs/task.ts';
import type { JudgeGate } from '../runs/work.ts';
import type { FiringHost, ScoredTurn } from './firing.ts';
import type { FiringOutcome } from './scheduler.ts';
import type { Firing } from './windows.ts';

const RECENT_RUNS = 100;
/** Small enough that storing a batch holds up no acknowledgement. */
const BATCH = { turns: 100, characters: 2 ** 20 };

function runsOf(store: RunStore, { name }: EvalDefinition, limit: number): RunTask[] {
  return store.tasks.list('run', name, limit) as RunTask[];
}

/** Takes up this firing's earlier run, so that nothing is judged twice, unless that run could only fail again. */
async function runFor(store: RunStore, config: Config, definition: EvalDefinition, firing: Firing): Promise<string> {
  const earlier = runsOf(store, definition, RECENT_RUNS).find(({ plan }) => plan.metadata[FIRING] === firing.key);
  const isOutdated =
    earlier?.error?.code === 'conflict' ||
    (earlier?.progress.done === 0 && canonicalJson(earlier.plan.definition) !== canonicalJson(definition));
  if (!earlier || isOutdated) {
    return queueRun(store, config, definition, { window: firing.window, metadata: { [FIRING]: firing.key } });
  }
  if (earlier.status !== 'completed' && earlier.status !== 'canceled') store.tasks.setStatus(earlier.id, 'queued');
  return earlier.id;
}

/** Admits `limit` of the positions from 1 to `total`, evenly spread, and the same ones after a restart. */
function isAmongJudged(position: number, total: number, limit: number): boolean {
  return limit >= total || Math.floor((position * limit) / total) > Math.floor(((position - 1) * limit) / total);
}

async function deliver(store: RunStore, run: RunTask, judgedShare: number, host: FiringHost): Promise<void> {
  const { definition } = run.plan;
  let [batch, characters]: [ScoredTurn[], number] = [[], 0];
  for (const { turn, verdicts } of runVerdicts(store, run.id)) {
    // A stored response has no trace for its results to join.
    if (turn.traceId === '') continue;
    const weighted = verdicts.map((verdict) => ({
      ...verdict,
      probability: definition.sample_rate * (verdict.criterion.judgeModel ? judgedShare : 1),
    }));
    characters += JSON.stringify(turn).length;
    if (batch.push({ turn, verdicts: weighted }) < BATCH.turns && characters < BATCH.characters) continue;
    await host.record(definition, batch);
    [batch, characters] = [[], 0];
  }
  if (batch.length > 0) await host.record(definition, batch);
}

function deleteOldRuns(store: RunStore, definition: EvalDefinition): void {
  const kept = typeof definition.trigger === 'object' ? definition.trigger.keep_runs : undefined;
  if (kept === undefined) return;
  const old = runsOf(store, definition, kept + RECENT_RUNS)
    .filter(({ plan }) => FIRING in plan.metadata)
    .slice(kept);
  if (old.length > 0) store.deleting(() => old.forEach(({ id }) => store.tasks.delete(id)));
}

/** Carries out a firing as a run, and hands its verdicts to `host`. Safe to repeat after a crash at any point. */
export async function runFiring(
  config: Config,
  definition: EvalDefinition,
  firing: Firing,
  signal: AbortSignal,
  host: FiringHost,
): Promise<FiringOutcome> {
  using store = new RunStore(config.data_dir);
  const runId = await runFor(store, config, definition, firing);
  const { judgeLimit = Infinity } = firing;
  const gate: JudgeGate = {
    admits: (position, total) => !host.isBudgetSpent() && isAmongJudged(position, total, judgeLimit),
    onUsage: (usage) => host.spend(usage),
  };
  await executeTask(config, runId, signal, gate);
  signal.throwIfAborted();

  const run = runsOf(store, definition, RECENT_RUNS).find(({ id }) => id === runId);
  // Deleting or canceling a run is how a user gives up the rest of its window.
  if (!run) return { runId, judged: 0 };
  if (run.status !== 'completed' && run.status !== 'canceled') {
    const { code = 'conflict', message = 'Another process took it over.', suggestion } = run.error ?? {};
    throw new UserError(code, `${runId}: ${message}`, suggestion);
  }
  const total = run.progress.total ?? 0;
  const judged = Math.min(total, judgeLimit);
  await deliver(store, run, judged / total, host);
  deleteOldRuns(store, definition);
  return { runId, judged: run.plan.criteria.some(({ judgeModel }) => judgeModel) ? judged : 0 };
}
