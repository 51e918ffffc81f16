// Scores one row as a run would, and stores nothing. The library and `POST /evaluate` both end here.
import type { EvaluateRequest, Evaluation } from '../../api/evaluate.ts';
import { BLANK_ANSWER } from '../../api/run-coverage.ts';
import type { Config } from '../../config/load.ts';
import { evalSchema, type EvalDefinition } from '../../config/sections/eval.ts';
import { createEvaluators } from '../../evaluate/evaluators.ts';
import type { UsageListener } from '../../evaluate/judge-resources.ts';
import { UNKNOWN_COLUMNS } from '../../evaluate/unknown-columns.ts';
import { cleanRow } from '../../model/clean-row.ts';
import { UserError } from '../../model/errors.ts';
import { formatScore } from '../../model/format.ts';
import { DOES_NOT_APPLY } from '../../model/result.ts';
import { turnFromRow } from '../../model/row.ts';
import { checkScript } from '../../model/script.ts';
import { rowStatus } from '../../store/runs/score-vector.ts';
import type { RunStore } from '../../store/runs/store.ts';
import { scoreConversation, type Score } from './conversations/results.ts';
import { storedStep, storedTurns } from './conversations/rows.ts';
import { compileForConversations } from './conversations/scorer.ts';
import { withJudge } from './other-judge.ts';
import { declarationsWith, pinEvaluators, registeredEvaluators } from './plan.ts';
import { scoreTurn } from '../../model/scorer.ts';
import { hasBlankAnswer } from './totals.ts';
import { conversationView, resultView } from './views.ts';

interface Surroundings {
  /** Where registered evaluators are. Without it, only the config's own are known. */
  store?: RunStore;
  signal?: AbortSignal | undefined;
  onUsage?: UsageListener;
}

function definitionOf(request: EvaluateRequest, config: Config, ownNames: string[]): EvalDefinition {
  const evaluators = request.evaluators.map((entry) => {
    const reference = typeof entry === 'string' ? { evaluator: entry } : entry;
    const isWhole = ownNames.includes(reference.evaluator) || /[.:]/.test(reference.evaluator);
    return isWhole ? reference : { ...reference, evaluator: `builtin.${reference.evaluator}` };
  });
  const { evaluation_level } = request;
  return withJudge(evalSchema.parse({ name: 'evaluate', evaluators, evaluation_level }), request, config);
}

function lineOf({ name, status, score, threshold, code, reason }: Evaluation['results'][0]): string {
  const figure = score === null ? code : `${formatScore(score)}, threshold ${threshold}`;
  return `${name} ${status} (${figure}): ${reason}`;
}

export async function evaluateRow(
  config: Config,
  request: EvaluateRequest,
  { store, signal, onUsage }: Surroundings,
): Promise<Evaluation> {
  const row = cleanRow(request.row);
  checkScript(row);
  const registered = store ? await registeredEvaluators(store.whole) : [];
  const definition = definitionOf(request, config, [...config.evaluators.map(({ name }) => name), ...registered]);
  const turns = storedTurns(row, definition);
  if (turns?.every(({ response }) => response === null)) {
    throw new UserError('invalid_dataset', "The row's turns have no answers. Give each its `response`.");
  }
  const pinned = store ? await pinEvaluators(store, config, definition, {}) : [];
  // A column that the row lacks then skips the evaluator that needs it, and the others are still reported.
  const options = { declarations: declarationsWith(pinned, config), columns: UNKNOWN_COLUMNS };
  await using evaluators = createEvaluators({ ...config, onUsage });
  const score: Score = async (scorer, { turn }) => {
    const verdicts = await scoreTurn(scorer, turn, { admit: () => true, signal });
    return new Map(verdicts.map(({ criterion, outcome }) => [criterion.name, outcome]));
  };

  async function scoreWhole(): Promise<Pick<Evaluation, 'status' | 'results' | 'conversation'> & { isBlank: boolean }> {
    if (turns) {
      const scorer = await compileForConversations(evaluators, definition, options);
      const scored = await scoreConversation(turns.map(storedStep), scorer, score);
      return {
        status: rowStatus(scored),
        isBlank: scored.isBlank,
        results: scorer.criteria.map((criterion, index) => resultView(criterion, scored.outcomes[index]!)),
        conversation: conversationView(scorer.criteria, scored.conversation),
      };
    }
    const turn = { ...turnFromRow(row), level: definition.evaluation_level };
    const scorer = await evaluators.compile(definition, options);
    const byName = await score(scorer, { turn });
    const [outcomes, isBlank] = [scorer.criteria.map(({ name }) => byName.get(name)!), hasBlankAnswer(turn)];
    const results = scorer.criteria.map((criterion, index) => resultView(criterion, outcomes[index]!));
    return { status: rowStatus({ outcomes, isBlank }), isBlank, results };
  }

  const { isBlank, ...scored } = await scoreWhole();
  // In a run, a skip only lowers coverage. A single row has no coverage, so here a skip keeps it from passing.
  const hasGap = scored.results.some(
    ({ status, code }) => status === 'skipped' && !(request.allow_inapplicable && code === DOES_NOT_APPLY),
  );
  const status = scored.status === 'passed' && hasGap ? 'skipped' : scored.status;
  const passesLast = scored.results.toSorted((a, b) => Number(a.status === 'passed') - Number(b.status === 'passed'));
  const summary = [...(isBlank ? [BLANK_ANSWER] : []), ...passesLast.map(lineOf)].join('\n');
  return { ...scored, passed: status === 'passed', status, summary };
}
