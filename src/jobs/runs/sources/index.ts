import type { EvalDefinition } from '../../../config/sections/eval.ts';
import { UserError } from '../../../model/errors.ts';
import type { Turn } from '../../../model/turn.ts';
import type { SourceContext } from './context.ts';
import { historyTurns } from './history/turns.ts';
import { responseTurns } from './responses.ts';
import { retainedTurns } from './traces.ts';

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
