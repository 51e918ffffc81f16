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

export function turnsFromSource(context: SourceContext): AsyncIterable<Turn> {
  const type = context.definition.source?.type ?? 'traces';
  const source = SOURCES[type];
  if (!source) throw new UserError('invalid_config', `A run cannot take its turns from a source of type ${type}.`);
  return source(context);
}
