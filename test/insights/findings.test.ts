import { describe, expect, test } from 'vitest';
import { planted, shareOfRuns, simulate } from './simulation.ts';

// `node bench/insights/findings.ts` runs these scenarios on far more seeds.
const RUNS = 40;
const namesAny = (causes) => causes.length > 0;
const whereOf = (causes) => causes.map(({ where }) => where);

describe('a planted cause', () => {
  test('that triples the failures in a tenth of the traffic comes first', () => {
    const isFirst = (causes) => causes[0]?.where === 'locale=2';
    expect(shareOfRuns(RUNS, planted(0.03, 'locale=2'), isFirst)).toBeGreaterThanOrEqual(0.95);
  });

  test('that needs two conditions is named as the pair, and its halves are not named', () => {
    expect(whereOf(simulate(1, planted(0.08, 'model=1', 'version=1')))).toEqual(['model=1 and version=1']);
  });

  test('that is a pair is not also described by its wider half', () => {
    const [cause] = simulate(1, { risk: (has) => (has('locale=1') && has('plan=0') ? 0.9 : 0.02) });
    expect([cause.facets.length, cause.sameAs]).toEqual([2, []]);
  });

  test('does not hide a weaker one', () => {
    const risk = (has) => (has('locale=1') ? 0.8 : has('locale=2') ? 0.15 : 0.03);
    const [strong, weak] = simulate(1, { risk });
    expect([strong.where, weak.where]).toEqual(['locale=1', 'locale=2']);
    expect(weak.rest.failed.weight / weak.rest.passed.weight).toBeLessThan(0.05);
  });

  test('that began late in the range is dated', () => {
    const [cause] = simulate(1, { risk: (has, progress) => (progress > 0.9 && has('locale=1') ? 0.5 : 0.04) });
    expect(cause).toMatchObject({ where: 'locale=1', until: null });
    expect(Math.abs(cause.since - 4500)).toBeLessThan(100);
    expect(cause.rateBefore).toBeLessThan(0.07);
  });

  test('that hit everything for a while is named by its time alone', () => {
    const [cause, ...others] = simulate(1, { risk: (_, progress) => (progress > 0.4 && progress < 0.5 ? 0.4 : 0.03) });
    expect([cause.where, others]).toEqual(['', []]);
    expect(Math.abs(cause.since - 2000) + Math.abs(cause.until - 2500)).toBeLessThan(60);
  });
});

test.each([
  ['independent turns', {}],
  ['conversations that fail as a whole', { turnsPerConversation: 8 }],
  ['a judge that is steered to some failures', { sampling: (has, failed) => (failed && has('model=1') ? 0.9 : 0.15) }],
])('chance is seldom named, with %s', (_, scenario) => {
  expect(shareOfRuns(RUNS, { risk: () => 0.05, ...scenario }, namesAny)).toBeLessThanOrEqual(0.05);
});
