import type { EvalDefinition } from '../../../config/sections/eval.ts';
import { UserError } from '../../../model/errors.ts';
import type { Turn } from '../../../model/turn.ts';
import { readTestTraceIds } from '../../../store/results/test-trace-key.ts';
import type { JobContext } from '../../job.ts';
import type { RunJob } from '../run.ts';
import type { SourceContext } from './context.ts';
import { historyTurns } from './history/turns.ts';
import { responseTurns } from './responses.ts';
import { retainedTurns } from './traces.ts';

const TURNS_PER_WRITE = 200;

type SourceType = NonNullable<EvalDefinition['source']>['type'];

/** Which `source.type` gives which turns. Datasets and local files are absent: their rows are stored beforehand. */
const SOURCES: { [Type in SourceType]?: (context: SourceContext) => AsyncIterable<Turn> } = {
  traces: retainedTurns,
  responses: responseTurns,
  app_insights: historyTurns,
};

function withLastTurns(turn: Turn, maxTurns: number | undefined): Turn {
  if (!maxTurns) return turn;
  const starts = turn.history.flatMap(({ role }, index) => (role === 'user' ? [index] : []));
  if (starts.length < maxTurns) return turn;
  return { ...turn, history: turn.history.slice([...starts, turn.history.length].at(-maxTurns)) };
}

export async function* turnsFromSource(context: SourceContext): AsyncIterable<Turn> {
  const settings = context.definition.source;
  const type = settings?.type ?? 'traces';
  const source = SOURCES[type];
  if (!source) throw new UserError('invalid_config', `A run cannot take its turns from a source of type ${type}.`);
  const maxTurns = settings && 'max_turns' in settings ? settings.max_turns : undefined;
  for await (const turn of source(context)) yield withLastTurns(turn, maxTurns);
}

/** Copies the turns into the store first, so that a resumed run, and its reader, see the same ones after retention. */
export async function collectTurns({ config, store, job, signal, save }: JobContext): Promise<void> {
  const { plan, progress, createdAt } = job as RunJob;
  const { repeat = 1 } = plan;
  progress.notes = [];
  const source: SourceContext = {
    config,
    definition: plan.definition,
    window: plan.window,
    tests: await readTestTraceIds(store.whole),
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
      if (batch.push(...Array<Turn>(repeat).fill(turn)) >= TURNS_PER_WRITE) await write(false);
      if (++total === plan.maxSamples) break;
    }
    await write(true);
    job.content = id;
    progress.total = total * repeat;
    await save();
    signal.throwIfAborted();
  } finally {
    if (job.content === null || signal.aborted) await store.transaction((tx) => tx.contents.sweep([id]));
  }
}
