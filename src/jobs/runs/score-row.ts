import { detectsHarm } from '../../evaluate/evidence.ts';
import type { JsonObject } from '../../model/json.ts';
import { errored, type Criterion, type Outcome } from '../../model/result.ts';
import { scoreTurn, type Scorer } from '../../model/scorer.ts';
import { scriptOf } from '../../model/script.ts';
import type { Turn } from '../../model/turn.ts';
import type { Content, StoredRow } from '../../store/runs/contents.ts';
import type { KeyedItem } from '../../store/runs/items.ts';
import { keyOf, type RowResults } from '../../store/runs/score-vector.ts';
import type { JobContext } from '../job.ts';
import {
  OVER_BUDGET,
  scoreConversation,
  withOtherOutcome,
  type Answered,
  type Score,
  type Step,
} from './conversations/results.ts';
import { storedStep, storedTurns } from './conversations/rows.ts';
import type { RunScorer } from './conversations/scorer.ts';
import { simulatedUser } from './conversations/simulated-user.ts';
import { scriptedUser } from './conversations/users.ts';
import { callsTarget } from './plan.ts';
import { getRun, sourceRow, turnOf, type RunJob } from './run.ts';
import type { TargetConnection } from './targets/connection.ts';
import { hasBlankAnswer } from './totals.ts';

export type ScoredRow = KeyedItem & { probability: number | undefined };

const CHANGED_REPLY =
  "Some replies differ from the answer in their trace. The trace's answer was scored, as it is in production, " +
  'and leak and safety evaluators read the reply too. `run output show` has both.';

/** The step of a row that is one turn, or those of a conversation. */
type Steps = Step | Step[];

/** Gives the function that takes one row of a run through its target, if it has one, and its evaluators. */
export function rowScorer(
  context: JobContext,
  content: Content,
  scorer: RunScorer,
  target: TargetConnection | undefined,
): (row: StoredRow) => Promise<ScoredRow> {
  const { gate, signal, store } = context;
  const { holds } = content;
  const { plan, progress } = context.job as RunJob;
  const { definition } = plan;
  const asksTarget = callsTarget(plan, content);
  const declaredJudge = plan.declared && { judge: plan.declared.judge };
  let earlierRun: Promise<RunJob> | undefined;

  function scoreAt(position: number): Score {
    return async (part, { turn, others = [], reply }, done) => {
      const admit = ({ name, judgeModel }: Criterion): boolean =>
        !done?.has(name) && (!judgeModel || !gate || gate.admits(position, progress.total!));
      const verdicts = await scoreTurn(part, turn, { admit, signal });
      const byName = new Map(verdicts.map(({ criterion, outcome }) => [criterion.name, outcome]));
      async function scoreAlso(other: Turn, source: string, reads: (criterion: Criterion) => boolean): Promise<void> {
        const more = await scoreTurn(part, other, { admit: (each) => reads(each) && admit(each), signal });
        for (const { criterion, outcome } of more.filter((verdict) => reads(verdict.criterion))) {
          byName.set(criterion.name, withOtherOutcome(byName.get(criterion.name) ?? OVER_BUDGET, outcome, source));
        }
      }
      for (const other of others) await scoreAlso(other, 'Another turn of the same trace', () => true);
      // An app can add a leak after its model has answered. Graders keep to the trace, since a reply may be wrapped.
      if (reply) {
        const isDetector = ({ evaluator, scale }: Criterion): boolean => detectsHarm(evaluator, scale);
        await scoreAlso({ ...turn, response: reply }, 'The reply, which differs from the trace', isDetector);
      }
      for (const [name, outcome] of done ?? []) byName.set(name, outcome);
      return byName;
    };
  }

  /** Among conversations, a row of one turn is its own whole, and each evaluator scores it once. */
  async function resultsOfTurn({ turn, others, reply }: Answered, position: number): Promise<RowResults> {
    const level = definition.evaluation_level;
    const passes: [Scorer, Answered][] = [
      [scorer.turn, { turn: { ...turn, level: scorer.whole ? 'turn' : level }, others, reply }],
    ];
    if (scorer.whole) passes.push([scorer.whole, { turn: { ...turn, level: 'conversation' }, reply }]);
    if (level === 'conversation') passes.reverse();
    let byName: Map<string, Outcome> | undefined;
    for (const [part, leveled] of passes) byName = await scoreAt(position)(part, leveled, byName);
    return {
      outcomes: scorer.criteria.map(({ name }) => byName!.get(name) ?? OVER_BUDGET),
      isBlank: hasBlankAnswer(turn),
    };
  }

  /** What the target said in the run that this one scores again. */
  async function earlierAnswers(position: number): Promise<Steps> {
    const earlier = await (earlierRun ??= getRun(store, plan.rescores!));
    const [item] = await store.items.page(earlier, position - 1, 1);
    const kept = item?.position === position ? (item.sample?.answered as Steps | undefined) : undefined;
    const error = errored('target_failed', `${earlier.id} has not kept this row's answer. Run the eval again.`);
    return kept ?? { error, shown: {} };
  }

  /** Undefined for a stored row of one turn. */
  function stepsOf(row: JsonObject, position: number): Steps | Promise<Steps> | undefined {
    if (!asksTarget) return scorer.whole && storedTurns(row, definition)?.map(storedStep);
    if (!target) return earlierAnswers(position);
    if (definition.simulation)
      return target.converse(simulatedUser(row, { ...definition, ...declaredJudge }, context), signal);
    const script = scorer.whole && scriptOf(row);
    return script ? target.converse(scriptedUser(script), signal) : target.answer(row, signal);
  }

  function noteChangedReplies(steps: Step[]): void {
    const isNew = steps.some(({ shown }) => shown.reply !== undefined) && !progress.notes.includes(CHANGED_REPLY);
    if (isNew) progress.notes.push(CHANGED_REPLY);
  }

  return async ({ position, json }) => {
    const row = sourceRow(holds, json);
    const known = { position, key: keyOf(row), probability: undefined };
    const steps = await stepsOf(row, position);
    if (!steps) {
      const turn = turnOf(holds, json);
      return {
        ...known,
        ...(await resultsOfTurn({ turn }, position)),
        sample: null,
        probability: turn.upstreamProbability,
      };
    }
    noteChangedReplies([steps].flat());
    // Kept whole, so that another judge can be shown exactly what this one saw.
    const answered = asksTarget ? steps : undefined;
    if (Array.isArray(steps)) {
      const { conversation, ...results } = await scoreConversation(steps, scorer, scoreAt(position));
      const last = steps.findLast(({ shown }) => shown.query !== undefined)?.shown;
      return {
        ...known,
        ...results,
        sample: { output_text: last?.output_text, error: last?.error, conversation, answered },
      };
    }
    const results =
      'error' in steps
        ? { outcomes: scorer.criteria.map(() => steps.error), isBlank: false }
        : await resultsOfTurn(steps, position);
    return { ...known, ...results, sample: { ...steps.shown, answered } };
  };
}
