import { expect, test } from 'vitest';
import { JudgeBudget } from '../../src/sample/budget.ts';

const HOUR = 3_600_000;
const START = 480_000 * HOUR;
const LIMITS = { turns_per_hour: 100, tokens_per_day: 1e7 };
const USAGE = { inputTokens: 900, cachedInputTokens: 0, outputTokens: 100 };

const evenly = (count: number, spanMs: number, from = 0) =>
  Array.from({ length: count }, (_, index) => from + (index * spanMs) / count);

/** Plays arrivals as the sidecar does, deciding on each when its delay has passed. */
function play(budget: JudgeBudget, arrivals: number[]) {
  const decisions: { at: number; isAdmitted: boolean; probability: number }[] = [];
  let due: { at: number; id: number }[] = [];
  const decideUpTo = (time: number) => {
    for (const { at, id } of due.filter((entry) => entry.at <= time).toSorted((a, b) => a.at - b.at)) {
      const decision = budget.decide({ traceId: `trace-${id}`, answerSpanId: '' }, START + at);
      decisions.push({ at, ...decision });
      if (!decision.isAdmitted) continue;
      budget.spend(USAGE, START + at);
      budget.settle([USAGE]);
    }
    due = due.filter((entry) => entry.at > time);
  };
  for (const [id, at] of arrivals.entries()) {
    decideUpTo(at);
    due.push({ at: at + budget.arrive(START + at), id });
    decideUpTo(at);
  }
  decideUpTo(Infinity);
  return decisions.filter((decision) => decision.isAdmitted);
}

const within = (judged, from: number, to: number) => judged.filter(({ at }) => at >= from && at < to);

test.each([
  ['a burst', evenly(100, 50)],
  ['a steady flow', evenly(95 * 5, 5 * HOUR)],
])('%s under the budget is all judged', (_name, arrivals) => {
  const judged = play(new JudgeBudget(LIMITS), arrivals);
  expect(judged.length).toBe(arrivals.length);
  expect(judged.every(({ probability }) => probability === 1)).toBe(true);
});

test.each([1000, 20_000])('%i turns an hour are judged all through each hour, within the budget', (rate) => {
  const judged = play(new JudgeBudget(LIMITS), evenly(rate * 4, 4 * HOUR));
  expect(within(judged, HOUR / 2, HOUR).length).toBeGreaterThan(3);
  for (let hour = 0; hour < 4; hour++) {
    const count = within(judged, hour * HOUR, (hour + 1) * HOUR).length;
    expect(count).toBeLessThanOrEqual(100);
    expect(count).toBeGreaterThan(90);
  }
  const later = within(judged, HOUR, 4 * HOUR);
  expect(later.filter(({ at }) => at % HOUR >= HOUR / 2).length / later.length).toBeCloseTo(0.5, 0.8);
  // Weighted by the recorded probabilities, the judged turns stand for all the traffic.
  expect(later.reduce((sum, { probability }) => sum + 1 / probability, 0) / (rate * 3)).toBeCloseTo(1, 0.5);
});

test.each([
  ['tokens', { tokens_per_day: 200_000 }],
  ['dollars', { usd_per_day: 0.26, prices: { input: 1, output: 4 } }],
])('a budget in %s lasts the day', (_name, limits) => {
  const judged = play(new JudgeBudget({ ...LIMITS, ...limits }), evenly(90 * 48, 48 * HOUR));
  const secondDay = within(judged, 24 * HOUR, 48 * HOUR);
  expect(secondDay.length).toBeLessThanOrEqual(201);
  expect(secondDay.length).toBeGreaterThan(180);
  expect(within(secondDay, 42 * HOUR, 48 * HOUR).length).toBeGreaterThan(30);
});

test('a restart does not refill it', () => {
  const first = new JudgeBudget(LIMITS);
  expect(play(first, evenly(100, 50)).length).toBe(100);
  const second = new JudgeBudget(LIMITS, JSON.parse(JSON.stringify(first.state())));
  expect(play(second, evenly(50, 50, 60_000))).toEqual([]);
});
