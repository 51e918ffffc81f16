import { expect, test } from 'vitest';
import { createTurn } from '../../src/model/turn.ts';
import { restoreBudgetState } from '../../src/sample/budgets.ts';
import { decide } from '../../src/sample/decision.ts';
import { riskFeatures } from '../../src/sample/risk-features.ts';
import { Risk } from '../../src/sample/risk.ts';
import { Steering } from '../../src/sample/steering.ts';
import { seededRandom } from '../support/random.ts';
import { covers, FAILURE_RATE, mean, RISKS, sampleRates } from './coverage.ts';
import { HOUR, play } from './simulation.ts';

test.each(Object.keys(RISKS))('with a risk that is %s, rates are unbiased and intervals cover them', (kind) => {
  const samples = sampleRates(kind, { trials: 600, judged: 300, rate: 0.15 });
  for (const summaries of [samples.map(({ all }) => all), samples.map(({ uniformOnly }) => uniformOnly)]) {
    expect(mean(summaries.map(({ passRate }) => passRate!))).toBeCloseTo(1 - FAILURE_RATE, 2.4);
    expect(Math.abs(mean(summaries.map((summary) => covers(summary))) - 0.95)).toBeLessThanOrEqual(0.02);
  }
  expect(mean(samples.map(({ all }) => all.passed + all.failed)) / 300).toBeCloseTo(1, 1);
});

const TOPICS = [
  '駐車場はどこですか',
  'when does it leave',
  'price of a ticket',
  'bringing my dog',
  'lost luggage',
  'cabin upgrade',
];
const FEATURES = TOPICS.map((query) => riskFeatures(createTurn({ query }), {}));

test('a topic that goes bad is found, raises an outbreak that lasts while it does, and recovers', () => {
  const random = seededRandom(7);
  const [state, model] = [restoreBudgetState(undefined), new Risk()];
  const watch = (from: number, hours: number, badRate: number) => {
    const arrivals = Array.from({ length: hours * 600 }, (_, index) => {
      const topic = index % 20 === 0 ? 0 : 1 + (index % 5);
      return {
        at: (from + index / 600) * HOUR,
        features: FEATURES[topic],
        isBad: random() < (topic === 0 ? badRate : 0.05),
      };
    });
    return play(arrivals, random, { state, model })
      .map((decision) => ({ ...decision, isActive: model.outbreak.isActive }))
      .toArray();
  };
  expect(watch(0, 12, 0.05).filter(({ isActive }) => isActive)).toEqual([]);
  const lastHours = watch(12, 16, 0.9).slice(-12 * 600);
  expect(lastHours.every(({ isActive }) => isActive)).toBe(true);
  expect(mean(lastHours.filter(({ turn }) => turn.features === FEATURES[0]).map(({ total }) => total))).toBeGreaterThan(
    0.6,
  );
  expect(watch(28, 2, 0.05).at(-1)!.isActive).toBe(false);
});

test("people's opinions teach it, and what is saved holds none of the text", () => {
  const risk = new Risk();
  for (let round = 0; round < 5; round++)
    for (const [index, features] of FEATURES.entries()) risk.learnOpinion(features, index === 4);
  const saved = risk.save();
  const restored = new Risk(JSON.parse(JSON.stringify(saved)));
  expect(restored.of(FEATURES[4])).toBeGreaterThan(3 * restored.of(FEATURES[1]));
  expect(JSON.stringify(saved) + Buffer.from(saved.model, 'base64').toString()).not.toContain('luggag');
});

test('with far more traffic than budget, few risks are worked out and the weights still stand for all turns', () => {
  // Multiples of the golden ratio spread evenly, also in a tail as thin as this one.
  const drawOf = (index: number) => (index * 0.618033988749895) % 1;
  const budgets: any = { rate: () => ({ rate: 0.001 }), targetedShare: () => 0.5, admit() {} };
  const steering = new Steering();
  const sums = { risks: 0, bad: 0, weight: 0, badWeight: 0 };
  for (let index = 0; index < 1_000_000; index++) {
    const isBad = index % 20 === 0;
    const risk = () => (sums.risks++, isBad ? 0.5 : 0.05);
    const [{ pickedAs, total }] = decide(budgets, drawOf(index), [{ evalName: 'live', steering, risk }]);
    if (!pickedAs) continue;
    sums.weight += 1 / total;
    if (isBad) [sums.bad, sums.badWeight] = [sums.bad + 1, sums.badWeight + 1 / total];
  }
  expect([sums.risks / 200_000, sums.weight / 1_000_000, sums.badWeight / 50_000]).toEqual(
    Array(3).fill(expect.closeTo(1, 0.6)),
  );
  expect(sums.bad).toBeGreaterThan(400);
});
