import type { Outcome, Verdict } from '../model/result.ts';
import type { Turn } from '../model/turn.ts';
import { CHECKS } from './checks/index.ts';

/** The checks that always contribute to a turn's risk, even if the eval does not list them. */
const ALWAYS = ['claims_supported', 'tool_error', 'refusal', 'user_frustration'];
/** First guesses, in log-odds, at what a finding says about the judge's verdict. The risk model corrects them. */
const FAILED_CHECK = 1.5;
const AT_THRESHOLD = 1.5;
const MOST_LOG_ODDS = 4;

function suspicionOf(evaluator: string, outcome: Outcome): number {
  if (outcome.status !== 'scored') return 0;
  if (evaluator !== 'builtin.claims_supported') return outcome.passed ? 0 : FAILED_CHECK;
  // Its score is a probability, and so tells a doubtful pass from a clear one.
  const logOdds = Math.log((1 - outcome.score) / outcome.score);
  return AT_THRESHOLD + Math.max(-MOST_LOG_ODDS, Math.min(logOdds, MOST_LOG_ODDS / 2));
}

/**
 * Gives the function that says how suspicious the free evaluators find a turn, by name. It takes the verdicts that the
 * eval's own checks, metrics and rules have given, and adds those that the eval lacks.
 */
export async function prepareSignals(): Promise<(turn: Turn, verdicts: Verdict[]) => Record<string, number>> {
  const checks = CHECKS.filter(({ name }) => ALWAYS.includes(name)).map(async (check) => ({
    evaluator: `builtin.${check.name}`,
    score: await check.prepare(check.parameters.parse({}), undefined),
  }));
  const always = await Promise.all(checks);
  return (turn, verdicts) => {
    const free = verdicts.filter(({ criterion }) => criterion.judgeModel === null);
    const own = free.map(
      ({ criterion, outcome }) => [criterion.name, suspicionOf(criterion.evaluator, outcome)] as const,
    );
    const added = always
      .filter(
        ({ evaluator }) => turn.response !== null && free.every(({ criterion }) => criterion.evaluator !== evaluator),
      )
      .map(({ evaluator, score }) => [evaluator, suspicionOf(evaluator, score(turn))] as const);
    return Object.fromEntries([...own, ...added].filter(([, suspicion]) => suspicion !== 0));
  };
}
