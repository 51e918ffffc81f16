import { loadCommandConfig } from '../config/load.ts';
import { judgesByKey } from '../config/sections/judge.ts';
import { createEvaluators } from '../evaluate/evaluators.ts';
import { runSelfTest, type SelfTestReport } from '../evaluate/self-test.ts';
import { dollarsOf } from '../model/cost.ts';
import { UserError } from '../model/errors.ts';
import { formatCost, formatScore } from '../model/format.ts';
import type { Usage } from '../model/result.ts';
import { ENOUGH_COVERAGE } from '../model/stats.ts';
import type { Estimate } from '../jobs/runs/calibrate/agreement.ts';
import { calibrate, type CalibrateOptions } from '../jobs/runs/calibrate/calibrate.ts';
import type { Calibration } from '../jobs/runs/calibrate/report.ts';
import { RunSpending } from '../pipeline/run-spending.ts';
import { openStore } from '../store/store.ts';
import { oneLine } from './layout.ts';
import { print, printJson, type GlobalOptions } from './output.ts';
import { formatTable } from './table.ts';

export interface CalibrateFlags extends GlobalOptions, CalibrateOptions {
  selfTest?: boolean;
}

const SELF_TEST_EXIT_CODES = { fit: 0, undecided: 1, unfit: 2 };

function formatEstimate(estimate: Estimate | null, otherwise: string): string {
  return estimate
    ? `${estimate.value.toFixed(3)} (95%: ${estimate.low.toFixed(3)} to ${estimate.high.toFixed(3)})`
    : `- (${otherwise})`;
}

function formatSuggestion({ suggested, threshold, balanced_accuracy }: Calibration): string {
  if (!suggested || !balanced_accuracy) return '-';
  if (suggested.threshold === threshold) return `${threshold}, as it is`;
  const caution = suggested.balanced_accuracy <= balanced_accuracy.high ? ', which is within the interval above' : '';
  return `${suggested.threshold} instead of ${threshold}: ${suggested.balanced_accuracy.toFixed(3)} on these same rows${caution}`;
}

/** The rows that a judge could not score are often the hard ones, so agreement on the rest looks too good. */
function isPartial({ scored, coverage }: Calibration): boolean {
  return scored > 0 && coverage! < ENOUGH_COVERAGE;
}

function printCalibration(calibration: Calibration): void {
  const { name, label, judge_model, scored, skipped, errored, false_passes, false_failures, worst } = calibration;
  const cut =
    calibration.label_type === 'rating'
      ? `, where a rating of ${formatScore(calibration.label_threshold)} or better passes`
      : '';
  print(`${name}${judge_model ? ` (${judge_model})` : ''} against human.${label}${cut}`);
  const oneSided = 'needs rows labelled as passing and as failing';
  const figures = [
    ['Balanced accuracy', formatEstimate(calibration.balanced_accuracy, oneSided)],
    ['Kappa', formatEstimate(calibration.kappa, oneSided)],
    ['Spearman', formatEstimate(calibration.spearman, 'needs four rows, with scores and labels that vary')],
    ['False passes', `${false_passes} of ${false_passes + calibration.true_failures} that should fail`],
    ['False failures', `${false_failures} of ${false_failures + calibration.true_passes} that should pass`],
    ['Suggested threshold', formatSuggestion(calibration)],
  ];
  const lines = [
    ['Rows', `${scored} scored, ${skipped} skipped, ${errored} errored`],
    ...calibration.unscored.map(({ rows, reason, detail }) => ['', `${rows} ${reason}: ${detail}`]),
    ...(isPartial(calibration) ? [['', 'The figures leave out too many rows to stand for the whole file.']] : []),
    ...(scored > 0 ? figures : []),
  ];
  for (const [heading, text] of lines) print(`  ${heading!.padEnd(21)}${text}`);
  if (worst.length > 0) print('  Worst disagreements');
  for (const { file, line, kind, label: given, score, explanation } of worst) {
    print(`    ${file}:${line}  ${kind.replace('_', ' ')}: labelled ${given}, scored ${formatScore(score)}`);
    print(`      ${oneLine(explanation, 300)}`);
  }
  print();
}

function printSelfTest({ checks, summary }: SelfTestReport): void {
  const rows = checks.map(({ case: name, evaluator, expected, outcome, correct }) => {
    const got = outcome.status === 'scored' ? `${outcome.passed ? 'pass' : 'fail'} (${outcome.score})` : outcome.status;
    return [name, evaluator, expected, got, correct ? '' : outcome.status === 'errored' ? outcome.cause : 'WRONG'];
  });
  print(`${formatTable(['CASE', 'EVALUATOR', 'EXPECTED', 'GOT', ''], rows)}\n\n${summary}`);
}

function showProgress(done: number, total: number): void {
  process.stderr.write(done < total ? `\rScored ${done} of ${total} rows` : '\r\u001b[K');
}

export async function runCalibrate(files: string[], flags: CalibrateFlags): Promise<void> {
  if (files.length > 0 === Boolean(flags.selfTest)) {
    throw new UserError(
      'usage',
      'Give either files of labelled rows or --self-test.',
      'For example: turnmark calibrate labelled.jsonl',
    );
  }
  const config = loadCommandConfig(flags.config);
  await using store = await openStore(config);
  await using spending = new RunSpending(store, config);
  const tokens = { calls: 0, input: 0, cached_input: 0, output: 0, usd: undefined as number | undefined };
  const onUsage = (usage: Usage, judgeKey: string): void => {
    spending.add(usage, judgeKey);
    const dollars = dollarsOf(usage, judgesByKey(config).get(judgeKey)!.budget.prices);
    if (dollars !== undefined) tokens.usd = (tokens.usd ?? 0) + dollars;
    tokens.calls++;
    tokens.input += usage.inputTokens;
    tokens.cached_input += usage.cachedInputTokens;
    tokens.output += usage.outputTokens;
  };
  const evaluators = createEvaluators({ ...config, onUsage });
  // Exit instead of dying of the signal, so that the processes of custom evaluators are ended too.
  process.once('SIGINT', () => process.exit(130));
  const isJson = flags.output === 'json';
  try {
    if (flags.selfTest) {
      const { usage, ...report } = await runSelfTest(evaluators, flags);
      if (isJson) printJson({ ...report, tokens });
      else printSelfTest({ ...report, usage });
      process.exitCode = SELF_TEST_EXIT_CODES[report.verdict];
    } else {
      const onProgress = process.stderr.isTTY && !isJson ? showProgress : undefined;
      const report = await calibrate(files, config, evaluators, { ...flags, onProgress });
      if (isJson) printJson({ ...report, tokens });
      else {
        report.evaluators.forEach(printCalibration);
        if (report.unused_labels.length > 0) print(`Labels not used: ${report.unused_labels.join(', ')}.`);
      }
      const unmeasured = report.evaluators.filter(({ scored }) => scored === 0);
      if (unmeasured.length > 0) process.exitCode = unmeasured.some(({ errored }) => errored > 0) ? 1 : 3;
      else if (report.evaluators.some(isPartial)) process.exitCode = 3;
    }
    if (!isJson)
      print(
        `Tokens: ${tokens.input} in (${tokens.cached_input} cached) and ${tokens.output} out, in ${tokens.calls} calls${formatCost(tokens.usd)}.`,
      );
  } finally {
    await evaluators.close();
  }
}
