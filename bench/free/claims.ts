// How well claims_supported agrees with people, and what it costs: node bench/free/claims.ts FOLDER [fitted]
// FOLDER holds ragtruth/ and begin-wow/. With TURNMARK_MODELS_DIR set, the entailment model there is used.
import { bestThreshold } from '../../src/jobs/runs/calibrate/agreement.ts';
import type { Outcome } from '../../src/model/result.ts';
import { seededRandom } from '../../test/support/random.ts';
import { ANSWER_SETS, readAnswers, type Answer } from './labelled.ts';
import { evaluators, scorerOf, shareOf } from './support.ts';

const RESAMPLES = 400;
const scorer = await scorerOf('claims_supported');
const answers = readAnswers(process.argv[2]!).filter(({ isFitted }) => isFitted === (process.argv[3] === 'fitted'));

interface Marked extends Answer {
  score: number;
  hasFailed: boolean;
  isSkipped: boolean;
}

async function mark(answer: Answer): Promise<Marked> {
  const { verdicts, waiting } = scorer.start(answer.turn);
  const outcome: Outcome = (verdicts[0] ?? (await scorer.finish(answer.turn, waiting))[0]!).outcome;
  if (outcome.status === 'errored') throw new Error(outcome.detail);
  // An answer that was skipped was not caught, so it counts as one that passed.
  const { score, passed } = outcome.status === 'scored' ? outcome : { score: 1, passed: true };
  return { ...answer, score, hasFailed: !passed, isSkipped: outcome.status === 'skipped' };
}

function bestAccuracy(rows: Marked[]): number {
  const judged = rows.map(({ score, hasFailed, isBad }) => ({ score, passed: !hasFailed, shouldPass: !isBad }));
  return bestThreshold(judged, scorer.criteria[0]!.scale)!.balancedAccuracy;
}

/** With a 95% interval from resampling whole sources. */
function accuracyOf(rows: Marked[]): string {
  const groups = [...Map.groupBy(rows, ({ group }) => group).values()];
  const random = seededRandom(1);
  const again = Array.from({ length: RESAMPLES }, () =>
    bestAccuracy(groups.flatMap(() => groups[Math.floor(random() * groups.length)]!)),
  ).toSorted((a, b) => a - b);
  return `${bestAccuracy(rows).toFixed(3)} (${again[RESAMPLES * 0.025]!.toFixed(2)} to ${again[RESAMPLES * 0.975]!.toFixed(2)})`;
}

/** The CPU time of the checks in this process, once they are warm. */
function wordsMs(rows: Answer[]): number {
  const rounds = Array.from({ length: 7 }, () => {
    const before = process.cpuUsage();
    for (const { turn } of rows) scorer.start({ ...turn });
    const { user, system } = process.cpuUsage(before);
    return (user + system) / 1000 / rows.length;
  });
  return rounds.toSorted((a, b) => a - b)[3]!;
}

console.log(
  '| Set | Balanced accuracy, best threshold | Good answers failed | Bad answers caught | Skipped | CPU a turn |',
);
for (const set of Object.keys(ANSWER_SETS)) {
  const modelMsBefore = evaluators.models?.cpuMs ?? 0;
  const rows = await Array.fromAsync(
    answers.filter((answer) => answer.set === set),
    mark,
  );
  const failed = (isBad: boolean): string =>
    shareOf(
      rows.filter((row) => row.isBad === isBad),
      (row) => row.hasFailed,
    );
  const modelMs = ((evaluators.models?.cpuMs ?? 0) - modelMsBefore) / rows.length;
  const skips = rows.filter(({ isSkipped }) => isSkipped).length;
  console.log(
    `| ${set} | ${accuracyOf(rows)} | ${failed(false)} | ${failed(true)} | ${skips} | ${(wordsMs(rows) + modelMs).toFixed(2)} ms |`,
  );
}
await evaluators.close();
