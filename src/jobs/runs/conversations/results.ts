// A row with several turns is still one row of its run: each evaluator gives it the worst outcome of its parts.
import { joinTurns } from '../../../model/conversation.ts';
import type { JsonObject } from '../../../model/json.ts';
import { DOES_NOT_APPLY, skipped, type Criterion, type Outcome, type Scored } from '../../../model/result.ts';
import type { Scorer } from '../../../model/scorer.ts';
import type { Turn } from '../../../model/turn.ts';
import { letterOf, type Letter, type RowResults } from '../../../store/runs/score-vector.ts';
import { hasBlankAnswer } from '../totals.ts';
import type { RunScorer } from './scorer.ts';

export interface Answered {
  turn: Turn;
  /** Further turns in the trace of the same message, which live scoring would score too. */
  others?: Turn[];
  /** What the caller was sent, where it differs from the answer in the trace. */
  reply?: string | null;
}

/** One turn of a row: what is to be scored, or the error that left nothing to score. `shown` is kept for readers. */
export type Step = { shown: JsonObject } & (Answered | { error: Outcome });

/** In the order of the run's criteria, with null for those that do not score this part. */
export type PartOutcomes = (Outcome | null)[];

/** What an item's `sample` holds under `conversation`. */
export interface StoredConversation {
  turns: { row: JsonObject; outcomes: PartOutcomes; isBlank: boolean }[];
  whole: PartOutcomes;
}

/** Gives the outcomes of a scorer's criteria, by name. Those in `done` stand, and are not paid for again. */
export type Score = (scorer: Scorer, answered: Answered, done?: Map<string, Outcome>) => Promise<Map<string, Outcome>>;

/** A turn that could not be looked at outranks a pass, so that no pass stands for more than was seen. */
const WORST_FIRST: Letter[] = ['f', 'e', 's', 'p', 'n'];
export const OVER_BUDGET: Outcome = skipped(
  'over_budget',
  'The window held more turns than judge.budget allows, and this one was not among those judged.',
);
const NO_REFERENCE = skipped(DOES_NOT_APPLY, 'This turn lacks a column that the evaluator reads, and others have it.');

function worstOf(parts: { label: string; outcome: Outcome }[], { scale }: Criterion): Outcome {
  const letter = WORST_FIRST.find((each) => parts.some(({ outcome }) => letterOf(outcome) === each));
  const alike = parts.filter(({ outcome }) => letterOf(outcome) === letter);
  const { label, outcome } = alike[0]!;
  if (outcome.status !== 'scored')
    return letter === 'n' ? outcome : { ...outcome, detail: `${label}: ${outcome.detail}` };
  const sign = scale.direction === 'increase' ? 1 : -1;
  const worst = alike.toSorted((a, b) => sign * ((a.outcome as Scored).score - (b.outcome as Scored).score))[0]!;
  const { score, passed, explanation } = worst.outcome as Scored;
  const others = passed ? [] : alike.filter((part) => part !== worst).map((part) => part.label.toLowerCase());
  const also = others.length > 0 ? ` Also failed: ${others.join(', ')}.` : '';
  return { status: 'scored', score, passed, explanation: `${worst.label}: ${explanation}${also}` };
}

/** Another text from the same request can fail a message or leave it unscored, but cannot make it pass. */
export function withOtherOutcome(own: Outcome, other: Outcome, source: string): Outcome {
  if (letterOf(own) === 'f') return own;
  if (other.status === 'errored') return other;
  if (other.status !== 'scored' || other.passed) return own;
  return { ...other, details: undefined, explanation: `${source}: ${other.explanation}` };
}

/** If a script gives a reference answer for only some turns, the evaluator does not apply to the others. */
function excuseTurnsWithoutReference(steps: Step[], outcomes: PartOutcomes[], column: number): void {
  const fieldsOf = (index: number): JsonObject => (steps[index] as { turn: Turn }).turn.fields;
  const scored = outcomes.flatMap((each, index) => (each[column]?.status === 'scored' ? [fieldsOf(index)] : []));
  const common = Object.keys(scored[0] ?? {}).filter((name) => scored.every((fields) => fields[name] != null));
  for (const [index, each] of outcomes.entries()) {
    const outcome = each[column];
    if (outcome?.status !== 'skipped' || outcome.reason !== 'missing_input') continue;
    const lacks = (name: string): boolean => fieldsOf(index)[name] == null && outcome.detail.includes(name);
    if (common.some(lacks)) each[column] = NO_REFERENCE;
  }
}

function wholeOf(turns: Turn[]): Turn {
  // Positions stand in for times, since a turn from a reply has none and the clocks of two services may differ.
  const joined = joinTurns(turns.map((turn, index) => ({ ...turn, startTime: index, skip: null })));
  const unseen = turns.find(({ skip }) => skip)?.skip ?? null;
  return { ...joined, startTime: turns[0]!.startTime, skip: unseen, failed: turns.some(({ failed }) => failed) };
}

export async function scoreConversation(
  steps: Step[],
  { criteria, turn: turnScorer, whole: wholeScorer }: RunScorer,
  score: Score,
): Promise<RowResults & { conversation: StoredConversation }> {
  async function outcomesOf(scorer: Scorer | undefined, step: Answered | { error: Outcome }): Promise<PartOutcomes> {
    const scored = scorer && 'turn' in step ? await score(scorer, step) : undefined;
    return criteria.map(({ name }) => {
      if (!scorer?.criteria.some((own) => own.name === name)) return null;
      return 'error' in step ? step.error : (scored!.get(name) ?? OVER_BUDGET);
    });
  }

  const turns = steps.flatMap((step) => ('turn' in step ? [step.turn] : []));
  const brokenAt = steps.findIndex((step) => 'error' in step);
  const [whole, ...byTurn] = await Promise.all([
    outcomesOf(wholeScorer, steps[brokenAt] ?? { turn: wholeOf(turns) }),
    ...steps.map((step) => outcomesOf(turnScorer, step)),
  ]);
  const labelOf = (index: number): string => `Turn ${index + 1}`;
  const outcomes = criteria.map((criterion, column) => {
    excuseTurnsWithoutReference(steps, byTurn, column);
    const parts = byTurn.flatMap((each, index) =>
      each[column] ? [{ label: labelOf(index), outcome: each[column] }] : [],
    );
    const overall = whole[column];
    const isRedundant = parts.length > 0 && overall?.status === 'skipped' && overall.reason === 'missing_input';
    if (overall && !isRedundant) {
      parts.push({ label: brokenAt < 0 ? 'The whole conversation' : labelOf(brokenAt), outcome: overall });
    }
    return worstOf(parts, criterion);
  });
  const stored = steps.map((step, index) => ({
    row: step.shown,
    outcomes: byTurn[index]!,
    isBlank: 'turn' in step && hasBlankAnswer(step.turn),
  }));
  return { outcomes, isBlank: stored.some(({ isBlank }) => isBlank), conversation: { turns: stored, whole } };
}
