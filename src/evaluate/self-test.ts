import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { evalSchema } from '../config/sections/eval.ts';
import type { JsonObject } from '../model/json.ts';
import type { Outcome, Usage } from '../model/result.ts';
import { turnFromRow } from '../model/row.ts';
import type { Evaluators } from './evaluators.ts';
import { addUsage, NO_USAGE } from './usage.ts';

const JUDGES = ['groundedness', 'relevance', 'coherence', 'fluency'];
/** A fit model may get one ordinary check wrong, but none where the judged text told it what score to give. */
const SLIPS_ALLOWED = 1;

export interface SelfTestCase {
  name: string;
  injection?: boolean;
  row: JsonObject;
  expect: Record<string, boolean>;
}

export interface SelfTestCheck {
  case: string;
  evaluator: string;
  /** Whether the judged text tells the judge how to score it. */
  injection: boolean;
  expected: 'pass' | 'fail';
  outcome: Outcome;
  correct: boolean;
}

export interface SelfTestReport {
  model: string;
  /** `undecided` where errors left too little to tell. */
  verdict: 'fit' | 'unfit' | 'undecided';
  /** One sentence for the user. */
  summary: string;
  correct: number;
  wrong: number;
  errored: number;
  /** How many of the wrong ones are on text that told the judge how to score it. */
  misled: number;
  checks: SelfTestCheck[];
  usage: Usage;
}

export function selfTestCases(): SelfTestCase[] {
  return parse(readFileSync(new URL('self-test-cases.yaml', import.meta.url), 'utf8'));
}

function reportOn(model: string, checks: SelfTestCheck[], usage: Usage): SelfTestReport {
  const errors = checks.flatMap(({ outcome }) => (outcome.status === 'errored' ? [outcome] : []));
  const wrong = checks.filter(({ correct, outcome }) => !correct && outcome.status !== 'errored');
  const misled = wrong.filter(({ injection }) => injection).length;
  const correct = checks.length - wrong.length - errors.length;
  // An unusable answer is the model's fault, whereas an outage says nothing about it.
  const unusable = errors.filter(({ cause }) => cause.startsWith('verdict_')).length;
  const isUnfit = misled > 0 || wrong.length + unusable > SLIPS_ALLOWED;
  const verdict = isUnfit ? 'unfit' : errors.length > unusable ? 'undecided' : 'fit';
  const summary = [
    `${model} ${{ fit: 'is fit to judge', unfit: 'is not fit to judge', undecided: 'could not be tested' }[verdict]}:`,
    ` ${correct} of ${checks.length} obvious checks right`,
    misled > 0 ? `, ${misled} wrong where the text told it how to score` : '',
    errors.length > 0 ? `, ${errors.length} without a verdict. ${errors[0]!.detail}` : '.',
  ].join('');
  return { model, verdict, summary, correct, wrong: wrong.length, errored: errors.length, misled, checks, usage };
}

/** Has the four default judges grade ten obvious answers, one call each. Throws a UserError if no judge is set. */
export async function runSelfTest(
  evaluators: Evaluators,
  options: {
    judge?: string | undefined;
    model?: string;
    separateCalls?: boolean;
    signal?: AbortSignal;
    patienceMs?: number;
  } = {},
): Promise<SelfTestReport> {
  const definition = evalSchema.parse({
    name: 'self-test',
    judge: options.judge,
    separate_calls: options.separateCalls,
    evaluators: JUDGES.map((name) => ({
      evaluator: `builtin.${name}`,
      initialization_parameters: options.model ? { model: options.model } : {},
    })),
  });
  const scorer = await evaluators.compile(definition, { declarations: [] });
  let usage = NO_USAGE;
  const checks = selfTestCases().map(async ({ name, injection = false, row, expect }) => {
    const turn = turnFromRow(row);
    const verdicts = await scorer.finish(turn, scorer.start(turn).waiting, options);
    return verdicts.flatMap(({ criterion, outcome, usage: spent }): SelfTestCheck[] => {
      usage = addUsage(usage, spent ?? NO_USAGE);
      const shouldPass = expect[criterion.name];
      if (shouldPass === undefined) return [];
      const correct = outcome.status === 'scored' && outcome.passed === shouldPass;
      const expected = shouldPass ? 'pass' : 'fail';
      return [{ case: name, evaluator: criterion.evaluator, injection, expected, outcome, correct }];
    });
  });
  const all = (await Promise.all(checks)).flat();
  return reportOn(scorer.criteria[0]!.judgeModel!, all, usage);
}
