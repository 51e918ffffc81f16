import { addOutcome, emptyTally, summarize, type Summary } from '../../src/model/stats.ts';
import { Steering } from '../../src/sample/steering.ts';
import { seededRandom } from '../support/random.ts';

export const FAILURE_RATE = 0.05;

/** A turn's risk, from the true chance that it fails. `progress` runs from 0 to 1 through a trial. */
export const RISKS: Record<string, (chance: number, random: () => number, progress: number) => number> = {
  right: (chance) => chance,
  useless: (_chance, random) => trueChance(random),
  wrong: (chance) => 0.001 / (chance + 0.002),
  drifting: (chance, _random, progress) => (1 - progress) * chance + (progress * 0.001) / (chance + 0.002),
};

/** Most turns almost never fail, and a few often do. The mean is FAILURE_RATE. */
function trueChance(random: () => number) {
  return 0.01 + 0.6 * random() ** 14;
}

/** Summaries of `trials` samples of about `judged` turns each: from all judged turns, and from the uniform ones alone. */
export function sampleRates(kind: string, { trials = 2000, judged = 200, rate = 0.03, targeted = 0.5, seed = 1 } = {}) {
  const random = seededRandom(seed);
  const steering = new Steering();
  const turns = Math.round(judged / rate);
  return Array.from({ length: trials }, () => {
    const [all, uniformOnly] = [emptyTally(), emptyTally()];
    for (let index = 0; index < turns; index++) {
      const chance = trueChance(random);
      const { uniform, total } = steering.chances(RISKS[kind](chance, random, index / turns), rate, targeted);
      const draw = random();
      if (draw >= total) continue;
      const passed = random() >= chance;
      addOutcome(all, { status: 'scored', score: Number(passed), passed }, total);
      if (draw < uniform) addOutcome(uniformOnly, { status: 'scored', score: Number(passed), passed }, uniform);
    }
    return { all: summarize(all), uniformOnly: summarize(uniformOnly) };
  });
}

export const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;
export const covers = ({ interval }: Summary, passRate = 1 - FAILURE_RATE) =>
  Number(interval!.low <= passRate && passRate <= interval!.high);
