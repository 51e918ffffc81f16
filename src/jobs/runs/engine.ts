import { setMaxListeners } from 'node:events';
import PQueue from 'p-queue';
import { errored, skipped, type Outcome } from '../../model/result.ts';
import type { Scorer } from '../../model/scorer.ts';
import type { Turn } from '../../model/turn.ts';
import { keyOf } from './score-vector.ts';
import { paced } from './paced.ts';
import { callsTarget, recompile } from './plan.ts';
import { countItem, emptyRunProgress, hasErrors, sourceRow, turnOf, type RunTask } from './run.ts';
import type { Content, StoredRow } from './store/contents.ts';
import type { KeyedItem } from './store/items.ts';
import { connectTarget, resolveTarget, type Target } from './targets/target.ts';
import { hasBlankAnswer, rowStatus } from './totals.ts';
import type { Work } from './work.ts';

const TURNS_PER_WRITE = 200;
const OVER_BUDGET = skipped(
  'over_budget',
  'The window held more turns than judge.budget allows, and this one was not among those judged.',
);

/** Copies the turns into the store first, so that a resumed run, and its reader, see the same ones after retention. */
async function collectTurns(work: Work, turns: AsyncIterable<Turn>): Promise<void> {
  const { contents } = work.store;
  const { plan, progress } = work.task as RunTask;
  const id = contents.create('turns');
  let batch: Turn[] = [];
  let total = 0;
  try {
    for await (const turn of turns) {
      if (batch.push(turn) === TURNS_PER_WRITE) {
        work.store.atomically(() => contents.append(id, batch, { seal: false }));
        batch = [];
      }
      if (++total === plan.maxSamples) break;
    }
    work.save(() => {
      contents.append(id, batch, { seal: true });
      work.task.content = id;
      progress.total = total;
    });
    work.signal.throwIfAborted();
  } finally {
    if (work.task.content === null || work.signal.aborted) contents.sweep([id]);
  }
}

async function outcomesOf(
  scorer: Scorer,
  turn: Turn,
  mayJudge: () => boolean,
  signal: AbortSignal,
): Promise<Outcome[]> {
  const { verdicts, waiting } = scorer.start(turn);
  const isRefused = waiting.some(({ judgeModel }) => judgeModel) && !mayJudge();
  const allowed = isRefused ? waiting.filter(({ judgeModel }) => !judgeModel) : waiting;
  if (allowed.length > 0) verdicts.push(...(await scorer.finish(turn, allowed, { signal })));
  return scorer.criteria.map(
    ({ name }) => verdicts.find(({ criterion }) => criterion.name === name)?.outcome ?? OVER_BUDGET,
  );
}

async function scoreRows(work: Work, content: Content, scorer: Scorer, target: Target | undefined): Promise<void> {
  const run = work.task as RunTask;
  const failure = new AbortController();
  const signal = AbortSignal.any([work.signal, failure.signal]);
  setMaxListeners(0, signal);

  // Rows that finish in one turn of the event loop share a commit, so a paid result is saved at once.
  let unsaved: KeyedItem[] = [];
  const flush = (): void => {
    const items = unsaved;
    unsaved = [];
    if (items.length === 0) return;
    work.save(() => {
      work.store.items.add(run, items);
      for (const item of items) countItem(run.progress, item);
    });
  };

  async function score({ position, json }: StoredRow): Promise<void> {
    const asked = { ...turnOf(content.holds, json), level: run.plan.definition.evaluation_level };
    const row = sourceRow(content.holds, json);
    const answer = await target?.answer(asked, row, signal);
    const mayJudge = (): boolean => work.gate?.admits(position, run.progress.total!) ?? true;
    const turn = answer && 'turn' in answer ? answer.turn : asked;
    const problem = answer && 'problem' in answer ? answer.problem : undefined;
    const results =
      problem === undefined
        ? { outcomes: await outcomesOf(scorer, turn, mayJudge, signal), isBlank: hasBlankAnswer(turn) }
        : { outcomes: scorer.criteria.map(() => errored('target_failed', problem)), isBlank: false };
    const item = { position, key: keyOf(row), status: rowStatus(results), ...results, sample: answer?.sample ?? null };
    if (unsaved.push(item) === 1) setImmediate(flush);
  }

  const finished = work.store.items.finishedPositions(run);
  // Beyond the rows being judged, some are being answered or stand ready, so that no slot of the judge's is idle.
  const { concurrency } = work.config.judge;
  const queue = new PQueue({ concurrency: concurrency + (target?.concurrency ?? concurrency) });
  try {
    for await (const row of paced(work.store.contents.rows(content.id), signal)) {
      if (row.position > run.progress.total!) break;
      if (finished.has(row.position)) continue;
      queue.add(() => score(row)).catch((error: unknown) => failure.abort(error));
      if (queue.size > 0) await queue.onEmpty();
    }
  } finally {
    await queue.onIdle();
    flush();
  }
  if (run.progress.done < run.progress.total!) signal.throwIfAborted();
}

function reopenErrored({ store, task, save }: Work): void {
  const { plan, progress } = task as RunTask;
  save(() => {
    store.items.removeErrored(task);
    const { usage, notes, total } = progress;
    Object.assign(progress, emptyRunProgress(plan.criteria, total), { usage, notes });
    for (const item of store.items.all(task)) countItem(progress, item);
  });
}

/** Scores the rows of a run that have no results yet, or whose results errored. */
export async function executeRun(work: Work): Promise<void> {
  const { config, store, signal } = work;
  const run = work.task as RunTask;
  const { plan } = run;
  if (run.content === null) {
    const { turnsFromSource } = await import('./sources/index.ts');
    const notes: string[] = (run.progress.notes = []);
    const { definition, window } = plan;
    const note = (text: string): void => void notes.push(text);
    await collectTurns(work, turnsFromSource({ config, definition, window, now: run.createdAt, signal, note }));
  }
  const content = store.contents.get(run.content!);
  const scorer = await recompile(work.evaluators, config, plan, content);
  if (hasErrors(run)) reopenErrored(work);
  const target = callsTarget(plan, content) ? resolveTarget(config, plan.definition.target!) : undefined;
  await scoreRows(work, content, scorer, target && connectTarget(target, config.directory));
}
