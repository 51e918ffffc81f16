import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { meetsThreshold } from '../../src/evaluate/definition.ts';
import {
  balancedAccuracy,
  bestThreshold,
  confusionOf,
  kappa,
  spearman,
} from '../../src/jobs/runs/calibrate/agreement.ts';

test('balanced accuracy and kappa match values worked by hand', () => {
  const counts = { truePasses: 20, falseFailures: 5, falsePasses: 10, trueFailures: 15 };
  expect(balancedAccuracy(counts)!.value).toBeCloseTo(0.7, 9);
  expect(kappa(counts)!.value).toBeCloseTo(0.4, 9);
});

test('a few rows that all agree leave a wide interval, and one class gives no figure', () => {
  const counts = { truePasses: 3, falseFailures: 0, falsePasses: 0, trueFailures: 3 };
  for (const estimate of [balancedAccuracy(counts)!, kappa(counts)!, spearman([1, 2, 3, 4], [1, 2, 3, 4])!]) {
    expect(estimate.value).toBe(1);
    expect(estimate.low).toBeLessThan(0.65);
  }
  expect([balancedAccuracy({ ...counts, trueFailures: 0 }), kappa({ ...counts, truePasses: 0 })]).toEqual([null, null]);
});

test('Spearman gives tied values their mean rank', () => {
  expect(spearman([1, 2, 3, 4, 5], [5, 6, 7, 8, 7])!.value).toBeCloseTo(8 / Math.sqrt(95), 9);
  expect(spearman([1, 2, 3, 4, 5], [3, 3, 3, 3, 3])).toBeNull();
});

test('no threshold beats the suggested one, in either direction', () => {
  const row = fc.record({ score: fc.integer({ min: 0, max: 14 }).map((n) => n / 14), shouldPass: fc.boolean() });
  const property = fc.property(
    fc.array(row, { maxLength: 30 }),
    fc.constantFrom('increase', 'decrease'),
    (rows, direction) => {
      const accuracyAt = (threshold: number) =>
        balancedAccuracy(
          confusionOf(
            rows.map((entry) => ({ ...entry, passed: meetsThreshold(entry.score, { direction, threshold }) })),
          ),
        )!.value;
      const best = bestThreshold(rows, { type: 'continuous', min: 0, max: 1, direction, threshold: 0.5 });
      fc.pre(best !== null);
      expect(accuracyAt(best.threshold)).toBeCloseTo(best.balancedAccuracy, 9);
      for (const { score } of rows) expect(accuracyAt(score)).toBeLessThan(Math.max(0.5, best.balancedAccuracy) + 1e-9);
    },
  );
  fc.assert(property, { seed: 1 });
});
