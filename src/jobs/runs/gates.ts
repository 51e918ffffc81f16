import type { Change, Comparison, Run } from '../../api/evals-shapes.ts';
import {
  describeCoverage,
  describeGaps,
  isAtLeast,
  poorlyCovered,
  type EvaluatorFigures,
} from '../../api/run-coverage.ts';
import { UserError } from '../../model/errors.ts';
import { bareName } from '../../model/evaluator-name.ts';
import { formatPoints } from '../../model/format.ts';
import { dueCount } from '../../model/stats.ts';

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

/** What a gate rests on: whole rows, or one evaluator's results. */
interface Evidence extends Pick<EvaluatorFigures, 'passed' | 'failed' | 'errored' | 'skipped' | 'inapplicable'> {
  pass_rate: number | null;
  coverage: number | null;
  /** Names the evaluators that fall short, and says why. */
  gaps: string;
}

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

function undecided(gaps: string, minCoverage: number): Decision {
  return { status: 'undecided', message: `${gaps} The gate needs ${percent(minCoverage)} of its rows scored.` };
}

function decidePassRate(evidence: Evidence, limit: number, minCoverage: number): Decision {
  const { passed, failed, coverage, gaps } = evidence;
  if (coverage === null) return { status: 'undecided', message: 'No row was scored.' };
  // A gate is breached, despite low coverage, if it would be breached even with every unscored row passing.
  const couldBeMet = isAtLeast(1 - failed / dueCount(evidence), limit);
  if (passed + failed === 0 || (couldBeMet && !isAtLeast(coverage, minCoverage))) return undecided(gaps, minCoverage);
  const rate = evidence.pass_rate!;
  const isMet = isAtLeast(rate, limit);
  const message = `The pass rate of ${percent(rate)} is ${isMet ? 'at or above' : 'below'} ${percent(limit)}.`;
  return { status: isMet ? 'met' : 'breached', message };
}

/** As in azd, every row must pass, so an error or a skip breaches it too. */
function decideAnyFailure(
  { passed, failed, errored, skipped, coverage, gaps }: Evidence,
  minCoverage: number,
): Decision {
  if (passed === 0 || failed + errored + skipped > 0) {
    return {
      status: 'breached',
      message: `${passed} passed, ${failed} failed, ${errored} errored, ${skipped} skipped.`,
    };
  }
  if (!isAtLeast(coverage!, minCoverage)) return undecided(gaps, minCoverage);
  return { status: 'met', message: `All ${passed} rows passed.` };
}

function decideChange(name: string, change: Change, limit: number | undefined, minCoverage: number): Decision {
  const { paired, due, lost, dropped } = change;
  if (paired === 0 || !isAtLeast(paired / due, minCoverage)) {
    const missing = [
      ...(lost > 0 ? [`${lost} lost their score`] : []),
      ...(dropped > 0 ? [`${dropped} are only in the baseline`] : []),
      ...(due > paired + lost + dropped ? [`${due - paired - lost - dropped} had no score in the baseline`] : []),
    ];
    const why = missing.length > 0 ? `: ${missing.join(', ')}` : '';
    return undecided(`${name} scored ${paired} of ${due} rows in both runs${why}.`, minCoverage);
  }
  const isWorse = limit === undefined ? change.verdict === 'worse' : !isAtLeast(change.change!, -limit);
  const interval = `95% interval ${formatPoints(change.interval!.low)} to ${formatPoints(change.interval!.high)}`;
  return {
    status: isWorse ? 'breached' : 'met',
    message: `${name} changed by ${formatPoints(change.change!)} points (${interval}).`,
  };
}

function decideRegression({ evaluator, limit }: Gate, comparison: Comparison, minCoverage: number): Decision {
  const { evaluators, overall, scoring } = comparison;
  const isGated = (name: string): boolean => (evaluator ?? name) === name;
  // Leave out an evaluator that is new or applies to no row, because it has no baseline to fall from.
  const changes = evaluators.filter(({ name, due }) => isGated(name) && due > 0);
  const decisions = changes.map((change) => decideChange(change.name, change, limit, minCoverage));
  for (const name of scoring.removed.filter(isGated)) {
    decisions.push({ status: 'undecided', message: `Only the baseline was scored by ${name}. Export a new baseline.` });
  }
  // Blank answers fail whole rows without failing any evaluator.
  const rows = decideChange('The pass rate of whole rows', overall, limit, minCoverage);
  const isUnexplained = overall.regressed > changes.reduce((sum, { regressed }) => sum + regressed, 0);
  if (evaluator === undefined && isUnexplained && rows.status === 'breached') decisions.push(rows);
  if (decisions.length === 0) {
    return { status: 'undecided', message: `No row was scored${evaluator ? ` by ${evaluator}` : ''} in both runs.` };
  }
  const status = worstOf(decisions);
  const messages = decisions.filter((decision) => decision.status === status).map(({ message }) => message);
  const unlike = scoring.changed.filter(isGated).map((name) => `${name} was scored differently in the baseline.`);
  return { status, message: [...messages, ...unlike].join(' ') };
}

export function worstOf(decisions: Decision[]): GateResult['status'] {
  return (
    (['breached', 'undecided'] as const).find((worst) => decisions.some(({ status }) => status === worst)) ?? 'met'
  );
}

function evidenceFor({ evaluator }: Gate, run: Run, minCoverage: number): Evidence {
  const criteria = run.per_testing_criteria_results;
  if (evaluator === undefined) {
    // Coverage can be too low overall even if no single evaluator's is.
    const short = poorlyCovered(run, minCoverage);
    const gaps = describeGaps(short.length > 0 ? short : poorlyCovered(run, 1)).join(' ');
    return {
      ...run.result_counts,
      inapplicable: run.inapplicable,
      pass_rate: run.pass_rate,
      coverage: run.coverage,
      gaps,
    };
  }
  const figures = criteria.find(({ testing_criteria }) => testing_criteria === evaluator);
  if (figures) return { ...figures, gaps: describeCoverage(figures) };
  const names = criteria.map(({ testing_criteria }) => testing_criteria).join(', ');
  throw new UserError('usage', `The run has no evaluator named "${evaluator}". It has: ${names}.`);
}

/** `comparison` is needed for a regression gate alone. */
export function decideGate(
  gate: Gate,
  run: Run | undefined,
  comparison: Comparison | undefined,
  minCoverage: number,
): GateResult {
  if (gate.kind === 'regression') return { gate: gate.text, ...decideRegression(gate, comparison!, minCoverage) };
  if (run?.partly_scored === undefined) {
    throw new UserError(
      'usage',
      `${gate.text} needs a run, or a file that holds all its rows and was exported as json.`,
    );
  }
  const evidence = evidenceFor(gate, run, minCoverage);
  if (gate.kind === 'any-failure') return { gate: gate.text, ...decideAnyFailure(evidence, minCoverage) };
  return { gate: gate.text, ...decidePassRate(evidence, gate.limit!, minCoverage) };
}
