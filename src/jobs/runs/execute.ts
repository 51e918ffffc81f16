import { setMaxListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import PQueue from 'p-queue';
import { pagesOf, type Content, type StoredRow } from '../../store/runs/contents.ts';
import type { RunStore } from '../../store/runs/store.ts';
import { retryStoreFaults, type JobContext } from '../job.ts';
import type { RunScorer } from './conversations/scorer.ts';
import { judgeOf } from '../../config/sections/judge.ts';
import { paced } from '../../model/pacer.ts';
import { callsTarget, recompile } from './plan.ts';
import { countItem, emptyRunProgress, hasErrors, turnOf, type RunJob } from './run.ts';
import { rowScorer, type ScoredRow } from './score-row.ts';
import { TargetConnection } from './targets/connection.ts';
import { resolveTarget } from './targets/target.ts';

/** Scoring waits for a slow store once this many rows are unsaved. */
const MOST_UNSAVED = 5000;

/** Saves rows as they finish. Those that finish in one turn of the event loop, or during a commit, share the next. */
class ItemWriter {
  readonly #context: JobContext;
  readonly #unsaved: ScoredRow[] = [];
  #writing: Promise<void> | undefined;

  constructor(context: JobContext) {
    this.#context = context;
  }

  /** Returns a promise only if the caller should wait before adding more. */
  add(item: ScoredRow): Promise<void> | undefined {
    this.#unsaved.push(item);
    this.#writing ??= this.#write();
    return this.#unsaved.length > MOST_UNSAVED ? this.#writing : undefined;
  }

  async settled(): Promise<void> {
    await this.#writing;
  }

  async #write(): Promise<void> {
    const run = this.#context.job as RunJob;
    while (this.#unsaved.length > 0) {
      await setImmediate();
      const items = this.#unsaved.splice(0);
      for (const item of items) countItem(run.progress, item, item.probability);
      await this.#context.save((tx) => tx.items.add(run, items));
    }
    this.#writing = undefined;
  }
}

async function* rowsOf(store: RunStore, { id }: Content, signal: AbortSignal): AsyncGenerator<StoredRow> {
  for await (const page of pagesOf((after, limit) =>
    retryStoreFaults(() => store.contents.page(id, after, limit), signal),
  ))
    yield* page;
}

async function scoreRows(
  context: JobContext,
  content: Content,
  scorer: RunScorer,
  target: TargetConnection | undefined,
): Promise<void> {
  const { store } = context;
  const run = context.job as RunJob;
  const total = run.progress.total!;
  const failure = new AbortController();
  const signal = AbortSignal.any([context.signal, failure.signal]);
  setMaxListeners(0, signal);
  const writer = new ItemWriter(context);
  const scoreRow = rowScorer({ ...context, signal }, content, scorer, target);
  const score = async (row: StoredRow): Promise<void> => writer.add(await scoreRow(row));

  const finished = await store.items.finishedPositions(run);
  // Keep more rows under way than the judge has slots, so that a free slot always has a row ready.
  const { concurrency } = judgeOf(context.config, run.plan.definition);
  const queue = new PQueue({ concurrency: concurrency + (target?.rowsAtOnce ?? concurrency) });
  try {
    for await (const row of paced(rowsOf(store, content, signal), signal)) {
      if (row.position > total) break;
      if (finished.has(row.position)) continue;
      queue.add(() => score(row)).catch((error: unknown) => failure.abort(error));
      if (queue.size > 0) await queue.onEmpty();
    }
  } finally {
    await queue.onIdle();
    await writer.settled();
  }
  if (run.progress.done < total) signal.throwIfAborted();
}

async function reopenErrored({ store, job, save }: JobContext, { holds }: Content): Promise<void> {
  const { plan, progress } = job as RunJob;
  const kept = emptyRunProgress(plan, progress.total);
  for await (const item of store.items.all(job)) {
    if (item.outcomes.some(({ status }) => status === 'errored')) continue;
    countItem(kept, item, holds === 'turns' ? turnOf(holds, item.json).upstreamProbability : undefined);
  }
  Object.assign(progress, { done: kept.done, totals: kept.totals, attempts: kept.attempts });
  await save((tx) => tx.items.removeErrored(job));
}

/** Scores the rows of a run that have no results yet, or whose results errored. */
export async function executeRun(context: JobContext): Promise<void> {
  const { config, store } = context;
  const run = context.job as RunJob;
  const { plan } = run;
  if (run.content === null) await (await import('./sources/index.ts')).collectTurns(context);
  const content = await store.contents.get(run.content!);
  const scorer = await recompile(context.evaluators, config, plan, content);
  if (hasErrors(run)) await reopenErrored(context, content);
  const resolved =
    callsTarget(plan, content) && !plan.rescores ? resolveTarget(config, plan.definition.target!) : undefined;
  await using target = resolved && (await TargetConnection.open(resolved, config, store));
  await scoreRows(context, content, scorer, target);
}
