import type { Change, Comparison, Run } from '../../api/evals-shapes.ts';
import { UserError } from '../../model/errors.ts';
import { bareName } from '../../model/evaluator-name.ts';
import { formatPoints } from '../../model/format.ts';

export interface Gate {
  /** As the user wrote it. */
  text: string;
  /** Absent for a gate on whole rows. */
  evaluator?: string | undefined;
  kind: 'pass-rate' | 'any-failure' | 'regression';
  limit?: number | undefined;
}

export interface GateResult {
  gate: string;
  status: 'met' | 'breached' | 'undecided';
  message: string;
}

type Decision = Omit<GateResult, 'gate'>;
type Figures = Pick<Run, 'pass_rate'> & Omit<Run['result_counts'], 'total'>;

export const DEFAULT_MIN_COVERAGE = 0.95;
// So that 4 of 5 meets 0.8, however the division rounds.
const EPSILON = 1e-12;

const percent = (rate: number): string => `${Number((rate * 100).toFixed(2))}%`;

export function parseRate(text: string, name: string): number {
  if (/^(\d+\.?\d*|\.\d+)$/.test(text) && Number(text) <= 1) return Number(text);
  throw new UserError('usage', `${name} takes a number from 0 to 1, such as 0.8, and "${text}" is not one.`);
}

export function parseGate(text: string): Gate {
  const [, evaluator, word, value] = /^(?:(.+)[.:])?(pass-rate|any-failure|regression)(?:=(.*))?$/.exec(text) ?? [];
  if (word === undefined || (word === 'any-failure' && value !== undefined)) {
    throw new UserError(
      'usage',
      `--fail-on does not know "${text}".`,
      "It takes pass-rate=0.8, any-failure, regression or regression=0.05, each also after an evaluator's name, " +
        'as in relevance.pass-rate=0.9.',
    );
  }
  const kind = word as Gate['kind'];
  const limit = value === undefined && kind !== 'pass-rate' ? undefined : parseRate(value ?? '', kind);
  return { text, evaluator: evaluator && bareName(evaluator), kind, limit };
}

/** Errors stay out of a rate, so a rate over too few of the rows says nothing of the rest. */
function lackOfCoverage(scored: number, missing: number, minCoverage: number, what: string): Decision | undefined {
  if (scored === 0) return { status: 'undecided', message: `No row was ${what}.` };
  const coverage = scored / (scored + missing);
  if (coverage + EPSILON >= minCoverage) return undefined;
  const message = `Only ${scored} of ${scored + missing} rows were ${what}, and the gate needs ${percent(minCoverage)}.`;
  return { status: 'undecided', message };
}

function decidePassRate({ passed, failed, errored, pass_rate }: Figures, limit: number, minCoverage: number): Decision {
  const undecided = lackOfCoverage(passed + failed, errored, minCoverage, 'scored');
  if (undecided) return undecided;
  const isMet = pass_rate! + EPSILON >= limit;
  const message = `The pass rate of ${percent(pass_rate!)} is ${isMet ? 'at or above' : 'below'} ${percent(limit)}.`;
  return { status: isMet ? 'met' : 'breached', message };
}

/** As in azd, every row must pass, so an error or a skip breaches it too. */
function decideAnyFailure({ passed, failed, errored, skipped }: Figures): Decision {
  if (passed > 0 && failed + errored + skipped === 0) return { status: 'met', message: `All ${passed} rows passed.` };
  return { status: 'breached', message: `${passed} passed, ${failed} failed, ${errored} errored, ${skipped} skipped.` };
}

function decideChange(name: string, change: Change, limit: number | undefined, minCoverage: number): Decision {
  const undecided = lackOfCoverage(change.paired, change.lost, minCoverage, `scored by ${name} in both runs`);
  if (undecided) return undecided;
  const isWorse = limit === undefined ? change.verdict === 'worse' : -change.change! > limit + EPSILON;
  const interval = `95% interval ${formatPoints(change.interval!.low)} to ${formatPoints(change.interval!.high)}`;
  return {
    status: isWorse ? 'breached' : 'met',
    message: `${name} changed by ${formatPoints(change.change!)} points (${interval}).`,
  };
}

function decideRegression({ evaluator, limit }: Gate, comparison: Comparison, minCoverage: number): Decision {
  // An evaluator that is new, or that applies to none of the rows, has nothing to fall from.
  const changes = comparison.evaluators.filter(({ name, paired, lost }) =>
    evaluator === undefined ? paired + lost > 0 : name === evaluator,
  );
  if (changes.length === 0)
    return { status: 'undecided', message: `No row was scored${evaluator ? ` by ${evaluator}` : ''} in both runs.` };
  const decisions = changes.map((change) => decideChange(change.name, change, limit, minCoverage));
  const status = worstOf(decisions);
  const deciding = decisions.filter((decision) => decision.status === status);
  return { status, message: deciding.map(({ message }) => message).join(' ') };
}

export function worstOf(decisions: Decision[]): GateResult['status'] {
  return (
    (['breached', 'undecided'] as const).find((worst) => decisions.some(({ status }) => status === worst)) ?? 'met'
  );
}

/** `comparison` is needed for a regression gate alone. */
export function decideGate(
  gate: Gate,
  run: Run | undefined,
  comparison: Comparison | undefined,
  minCoverage: number,
): GateResult {
  if (gate.kind === 'regression') return { gate: gate.text, ...decideRegression(gate, comparison!, minCoverage) };
  if (!run) throw new UserError('usage', `${gate.text} needs a run, or a file that was exported as json.`);
  const criteria = run.per_testing_criteria_results;
  const figures =
    gate.evaluator === undefined
      ? { ...run.result_counts, pass_rate: run.pass_rate }
      : criteria.find(({ testing_criteria }) => testing_criteria === gate.evaluator);
  if (!figures) {
    const names = criteria.map(({ testing_criteria }) => testing_criteria).join(', ');
    throw new UserError('usage', `The run has no evaluator named "${gate.evaluator}". It has: ${names}.`);
  }
  if (gate.kind === 'any-failure') return { gate: gate.text, ...decideAnyFailure(figures) };
  return { gate: gate.text, ...decidePassRate(figures, gate.limit!, minCoverage) };
}
