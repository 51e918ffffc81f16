import type { EvalDefinition, EvaluatorReference } from '../../../config/sections/eval.ts';
import { configError } from '../../../config/yaml-file.ts';
import { findBuiltin } from '../../../evaluate/catalogue.ts';
import type { CompileOptions } from '../../../evaluate/compile.ts';
import type { Evaluators } from '../../../evaluate/evaluators.ts';
import { bareName } from '../../../model/evaluator-name.ts';
import type { Criterion } from '../../../model/result.ts';
import type { Scorer } from '../../../model/scorer.ts';
import { createTurn, type Level } from '../../../model/turn.ts';

/** A run's evaluators. `criteria` has each once, in the eval's order. */
export interface RunScorer {
  criteria: readonly Criterion[];
  /** Scores a row that is one turn, and each turn of a conversation. Its `criteria` may be a part of the run's. */
  turn: Scorer;
  /** Scores a conversation as a whole. Absent where no row has several turns. */
  whole?: Scorer;
}

async function canScoreWhole({ evaluator }: EvaluatorReference): Promise<boolean> {
  if (!evaluator.startsWith('builtin.')) return true;
  return (await findBuiltin(bareName(evaluator)))?.levels.includes('conversation') ?? false;
}

/** Whether a check reads `response`, found by giving it a turn that lacks only that. */
function readsResponse(check: Scorer): boolean {
  const { outcome } = check.start(createTurn({ query: 'Anything' })).verdicts[0]!;
  return outcome.status === 'skipped' && outcome.reason === 'missing_input';
}

/**
 * Decides what each evaluator sees of a conversation. An evaluator scores at the eval's level, or each turn if that is
 * all it can do. Unless its parameters name a level, two kinds score both: at turn level, a judge that can read a
 * conversation, and at conversation level, a check that reads `response`, which would otherwise see only the last
 * answer.
 */
export async function compileForConversations(
  evaluators: Evaluators,
  definition: EvalDefinition,
  options: CompileOptions,
): Promise<RunScorer> {
  const { evaluators: references, evaluation_level: level } = definition;
  if (level === 'operation') {
    throw configError(definition, ['evaluation_level'], 'A conversation is scored at the turn or conversation level.');
  }
  const compile = (evaluation_level: Level, chosen: EvaluatorReference[]): Promise<Scorer> =>
    evaluators.compile({ ...definition, evaluation_level, evaluators: chosen, alerts: undefined }, options);

  const criteria: Criterion[] = [];
  const [perTurn, ofWhole]: [EvaluatorReference[], EvaluatorReference[]] = [[], []];
  for (const reference of references) {
    const named = reference.initialization_parameters.evaluation_level;
    const hasChoice = named === undefined && (await canScoreWhole(reference));
    const isOfWhole = named === 'conversation' || (hasChoice && level === 'conversation');
    const alone = await compile(isOfWhole ? 'conversation' : 'turn', [reference]);
    const criterion = alone.criteria[0]!;
    if (criteria.some(({ name }) => name === criterion.name)) {
      const problem = `Two results of this eval are named "${criterion.name}". Give one a \`name\`.`;
      throw configError(reference, ['name'], problem);
    }
    criteria.push(criterion);
    const isOwnCheck = !reference.evaluator.startsWith('builtin.') && !alone.executorOf(criterion);
    const scoresBoth = hasChoice && (isOfWhole ? isOwnCheck && readsResponse(alone) : criterion.judgeModel);
    if (!isOfWhole || scoresBoth) perTurn.push(reference);
    if (isOfWhole || scoresBoth) ofWhole.push(reference);
  }
  return { criteria, turn: await compile('turn', perTurn), whole: await compile('conversation', ofWhole) };
}
