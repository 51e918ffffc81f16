import { prepareSignals } from '../../src/evaluate/signals.ts';
import { addOutcome, emptyTally, summarize, type Summary } from '../../src/model/stats.ts';
import { riskFeatures, type Features } from '../../src/sample/risk-features.ts';
import { Risk } from '../../src/sample/risk.ts';
import { covers, mean } from '../../test/sample/coverage.ts';
import { HOUR, play } from '../../test/sample/simulation.ts';
import { seededRandom } from '../../test/support/random.ts';
import { readAnswers } from '../free/labelled.ts';
import { pick, traffic, withInterval } from './traffic.ts';

const BAD_SHARE = 0.05;
/** The default budget then judges 3%. */
const PER_HOUR = 3333;
const LEARNING_HOURS = 4;
const WINDOW_HOURS = 2;
const WINDOWS = 4;
const TRIALS = 80;

interface Example {
  group: string;
  isFitted: boolean;
  isBad: boolean;
  features: Features;
}

/** A summary for each two hours of traffic drawn from `examples`, after the first two, in which the pacing settles. */
function judge(
  examples: Example[],
  hours: number,
  targeted: number,
  model: Pick<Risk, 'of' | 'learnVerdict'>,
  random: () => number,
): Summary[] {
  const [good, bad] = [false, true].map((isBad) => examples.filter((example) => example.isBad === isBad));
  const arrivals = traffic({ perHour: PER_HOUR, hours }, random, () =>
    pick(random() < BAD_SHARE ? bad! : good!, random),
  );
  const tallies = Array.from({ length: hours / WINDOW_HOURS }, emptyTally);
  for (const { turn, pickedAs, total } of play(arrivals, random, { budget: { targeted }, model })) {
    const outcome = { status: 'scored' as const, score: Number(!turn.isBad), passed: !turn.isBad };
    if (pickedAs) addOutcome(tallies[Math.floor(turn.at / HOUR / WINDOW_HOURS)]!, outcome, total);
  }
  return tallies.slice(1).map(summarize);
}

/**
 * A stand-in judge answers with the annotators' labels. The model learns on the sources that `claims_supported` was
 * fitted to, and is then measured on the others with learning off: traffic drawn from a few hundred answers repeats
 * them, and a model that went on learning would know them by heart. Each trial resamples the measured sources.
 * With `isTuning`, the halves are swapped.
 */
export async function failuresFound(folder: string, set: string, isTuning: boolean): Promise<void> {
  const signalsOf = await prepareSignals();
  const examples = readAnswers(folder)
    .filter((answer) => answer.set === set)
    .map((answer): Example => ({ ...answer, features: riskFeatures(answer.turn, signalsOf(answer.turn, [])) }));
  const [taught, measured] = [!isTuning, isTuning].map((half) => examples.filter(({ isFitted }) => isFitted === half));
  const sources = [...Map.groupBy(measured!, ({ group }) => group).values()];
  const random = seededRandom(5);
  const hours = WINDOW_HOURS * (WINDOWS + 1);
  const trials = Array.from({ length: TRIALS }, () => {
    const risk = new Risk();
    judge(taught!, LEARNING_HOURS, 0.5, risk, random);
    const frozen = { of: (features: Features) => risk.of(features), learnVerdict() {} };
    const resampled = sources.flatMap(() => pick(sources, random));
    return { plain: judge(resampled, hours, 0, frozen, random), steered: judge(resampled, hours, 0.5, frozen, random) };
  });

  type Trials = typeof trials;
  const average = (sample: Trials, side: 'plain' | 'steered', read: (summary: Summary) => number): number =>
    mean(sample.flatMap((trial) => trial[side].map(read)));
  const ratioOf = (read: (summary: Summary) => number) => (sample: Trials) =>
    average(sample, 'steered', read) / average(sample, 'plain', read);
  const failures = ratioOf(({ failed }) => failed);
  const spread = trials
    .map((trial) => mean(trial.steered.map(({ failed }) => failed / (BAD_SHARE * 100 * WINDOW_HOURS))))
    .toSorted((a, b) => a - b);
  console.log(`${set}: ${measured!.length} answers of ${sources.length} sources, steered against a random sample`);
  console.log(
    `  failures found  ${withInterval(trials, failures, random)}; over resampled sources ${spread[2]!.toFixed(1)} to ${spread.at(-3)!.toFixed(1)}`,
  );
  console.log(
    `  interval width  ${withInterval(
      trials,
      ratioOf(({ interval }) => interval!.high - interval!.low),
      random,
    )}`,
  );
  console.log(
    `  turns judged    ${withInterval(
      trials,
      ratioOf(({ passed, failed }) => passed + failed),
      random,
    )}`,
  );
  console.log(
    `  pass rate       ${withInterval(trials, (sample) => average(sample, 'steered', ({ passRate }) => passRate!), random, 3)}, of a true 0.950`,
  );
  console.log(
    `  coverage        ${withInterval(trials, (sample) => average(sample, 'steered', (summary) => covers(summary)), random)}`,
  );
}
