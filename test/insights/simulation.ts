import { FALSE_REPORT_CHANCE, findCauses } from '../../src/insights/findings/causes.ts';
import { seededRandom } from '../support/random.ts';

/** Each dimension's values with their shares. */
const SHARES = {
  locale: [0.5, 0.2, 0.1, 0.1, 0.05, 0.05],
  model: [0.7, 0.3],
  version: [0.57, 0.33, 0.1],
  plan: [0.8, 0.1, 0.1],
  topic: [0.1, 0.1, ...Array(40).fill(0.02)],
};
const TOOLS = [0.5, 0.3, 0.1, 0.1, 0.05, 0.02];
const DOCUMENTS = 300;

type Has = (facet: string) => boolean;

export interface Scenario {
  turns?: number;
  /** The chance that a turn fails. `progress` runs from 0 to 1 over the range. */
  risk: (has: Has, progress: number) => number;
  /** The chance that a turn is scored. */
  sampling?: (has: Has, failed: boolean) => number;
  /** Turns of a conversation share their facets and their fate. */
  turnsPerConversation?: number;
}

/** The causes that are found in one simulated range, with their facets by name. */
export function simulate(seed: number, { turns = 5000, risk, sampling, turnsPerConversation = 1 }: Scenario) {
  const random = seededRandom(seed);
  const ids = new Map<string, number>();
  const idOf = (name: string) => ids.get(name) ?? ids.set(name, ids.size).size - 1;
  const pick = (shares: number[]) => {
    let left = random();
    return Math.max(
      0,
      shares.findIndex((share) => (left -= share) < 0),
    );
  };
  const observations = [];
  for (let time = 0; time < turns; time += turnsPerConversation) {
    const names = new Set([
      ...Object.entries(SHARES).map(([dimension, shares]) => `${dimension}=${pick(shares)}`),
      ...TOOLS.flatMap((share, tool) => (random() < share ? [`tool=${tool}`] : [])),
      ...[0, 1].map(() => `document=${Math.floor(DOCUMENTS * random() ** 2)}`),
    ]);
    const has = (name: string) => names.has(name);
    const failed = random() < risk(has, time / turns);
    const probability = sampling?.(has, failed) ?? 1;
    const facets = [...names].map(idOf).sort((a, b) => a - b);
    for (let turn = 0; turn < turnsPerConversation; turn++) {
      if (random() < probability)
        observations.push({ facets, failed, weight: 1 / probability, conversation: time, time: time + turn });
    }
  }
  const names = [...ids.keys()];
  return findCauses(observations, FALSE_REPORT_CHANCE, () => false).map((cause) => ({
    ...cause,
    where: cause.facets
      .map((facet) => names[facet])
      .toSorted()
      .join(' and '),
  }));
}

/** The share of `runs` seeds for which `holds` is true of the causes. */
export function shareOfRuns(
  runs: number,
  scenario: Scenario,
  holds: (causes: ReturnType<typeof simulate>) => boolean,
  firstSeed = 1,
) {
  let count = 0;
  for (let seed = firstSeed; seed < firstSeed + runs; seed++) if (holds(simulate(seed, scenario))) count++;
  return count / runs;
}

export const planted = (base: number, ...facets: string[]): Scenario => ({
  risk: (has) => (facets.every(has) ? 3 * base : base),
});
