import { setMaxListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import PQueue from 'p-queue';
import { errored, skipped, type Criterion } from '../../model/result.ts';
import type { Scorer } from '../../model/scorer.ts';
import type { Turn } from '../../model/turn.ts';
import { pagesOf, type Content, type StoredRow } from '../../store/runs/contents.ts';
import type { KeyedItem } from '../../store/runs/items.ts';
import { keyOf, type RowResults } from '../../store/runs/score-vector.ts';
import type { RunStore } from '../../store/runs/store.ts';
import { patiently, type JobContext } from '../job.ts';
import { judgeOf } from './judge-of.ts';
import { paced } from './paced.ts';
import { callsTarget, recompile } from './plan.ts';
import { countItem, emptyRunProgress, hasErrors, sourceRow, turnOf, type RunJob } from './run.ts';
import { scoreTurn } from './score-turn.ts';
import type { SourceContext } from './sources/context.ts';
import { connectTarget, resolveTarget, type Target } from './targets/target.ts';
import { hasBlankAnswer } from './totals.ts';

type ScoredRow = KeyedItem & { probability: number | undefined };

const TURNS_PER_WRITE = 200;
/** Scoring waits for a slow store once this many rows are unsaved. */
const MOST_UNSAVED = 5000;
const OVER_BUDGET = skipped(
  'over_budget',
  'The window held more turns than judge.budget allows, and this one was not among those judged.',
);

/** Copies the turns into the store first, so that a resumed run, and its reader, see the same ones after retention. */
async function collectTurns({ config, store, job, signal, save }: JobContext): Promise<void> {
  const { plan, progress, createdAt } = job as RunJob;
  const { turnsFromSource } = await import('./sources/index.ts');
  progress.notes = [];
  const source: SourceContext = {
    config,
    definition: plan.definition,
    window: plan.window,
    now: createdAt,
    signal,
    note: (text) => void progress.notes.push(text),
    leaveOpen: (conversations) => void (progress.leftOpen = conversations),
  };
  const id = await store.contents.create('turns');
  const batch: Turn[] = [];
  const write = (seal: boolean): Promise<void> =>
    store.transaction((tx) => tx.contents.append(id, batch.splice(0), { seal }));
  let total = 0;
  try {
    for await (const turn of turnsFromSource(source)) {
      if (batch.push(turn) === TURNS_PER_WRITE) await write(false);
      if (++total === plan.maxSamples) break;
    }
    await write(true);
    job.content = id;
    progress.total = total;
    await save();
    signal.throwIfAborted();
  } finally {
    if (job.content === null || signal.aborted) await store.transaction((tx) => tx.contents.sweep([id]));
  }
}

/** Saves rows as they finish. Those that finish in one turn of the event loop, or during a commit, share the next. */
class ItemWriter {
  readonly #context: JobContext;
  readonly #unsaved: ScoredRow[] = [];
  #writing: Promise<void> | undefined;

  constructor(context: JobContext) {
    this.#context = context;
  }

  /** Gives a promise where the caller should wait. */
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
  for await (const page of pagesOf((after, limit) => patiently(() => store.contents.page(id, after, limit), signal)))
    yield* page;
}

async function scoreRows(
  context: JobContext,
  content: Content,
  scorer: Scorer,
  target: Target | undefined,
): Promise<void> {
  const { store, gate } = context;
  const run = context.job as RunJob;
  const total = run.progress.total!;
  const failure = new AbortController();
  const signal = AbortSignal.any([context.signal, failure.signal]);
  setMaxListeners(0, signal);
  const writer = new ItemWriter(context);

  async function resultsOf(turn: Turn, position: number): Promise<RowResults> {
    const admit = ({ judgeModel }: Criterion): boolean => !judgeModel || !gate || gate.admits(position, total);
    const verdicts = await scoreTurn(scorer, turn, { admit, signal });
    const outcomes = scorer.criteria.map(
      ({ name }) => verdicts.find(({ criterion }) => criterion.name === name)?.outcome ?? OVER_BUDGET,
    );
    return { outcomes, isBlank: hasBlankAnswer(turn) };
  }

  async function score({ position, json }: StoredRow): Promise<void> {
    const asked = { ...turnOf(content.holds, json), level: run.plan.definition.evaluation_level };
    const row = sourceRow(content.holds, json);
    const answer = await target?.answer(asked, row, signal);
    const results =
      answer && 'problem' in answer
        ? { outcomes: scorer.criteria.map(() => errored('target_failed', answer.problem)), isBlank: false }
        : await resultsOf(answer?.turn ?? asked, position);
    await writer.add({
      position,
      key: keyOf(row),
      ...results,
      sample: answer?.sample ?? null,
      probability: asked.upstreamProbability,
    });
  }

  const finished = await store.items.finishedPositions(run);
  // Beyond the rows being judged, some are being answered or stand ready, so that no slot of the judge's is idle.
  const { concurrency } = judgeOf(context.config, run.plan.definition);
  const queue = new PQueue({ concurrency: concurrency + (target?.concurrency ?? concurrency) });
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
  const kept = emptyRunProgress(plan.criteria, progress.total);
  for await (const item of store.items.all(job)) {
    if (item.outcomes.some(({ status }) => status === 'errored')) continue;
    countItem(kept, item, holds === 'turns' ? turnOf(holds, item.json).upstreamProbability : undefined);
  }
  Object.assign(progress, { done: kept.done, totals: kept.totals });
  await save((tx) => tx.items.removeErrored(job));
}

/** Scores the rows of a run that have no results yet, or whose results errored. */
export async function executeRun(context: JobContext): Promise<void> {
  const { config, store } = context;
  const run = context.job as RunJob;
  const { plan } = run;
  if (run.content === null) await collectTurns(context);
  const content = await store.contents.get(run.content!);
  const scorer = await recompile(context.evaluators, config, plan, content);
  if (hasErrors(run)) await reopenErrored(context, content);
  const target = callsTarget(plan, content) ? resolveTarget(config, plan.definition.target!) : undefined;
  await scoreRows(context, content, scorer, target && connectTarget(target, config.directory));
}
