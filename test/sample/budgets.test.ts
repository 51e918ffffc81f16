import { expect, test } from 'vitest';
import { judgeSchema } from '../../src/config/sections/judge.ts';
import { planBudgets } from '../../src/sample/budget-plan.ts';
import { Budgets, restoreBudgetState } from '../../src/sample/budgets.ts';
import { seededRandom } from '../support/random.ts';
import { HOUR, play, START, type Arrival, type Setting } from './simulation.ts';

const DAY = 24 * HOUR;
const TEAMS = [{ name: 'staging' }, { name: 'production' }];

const evenly = (count: number, spanMs: number, from = 0, evals?: string[]): Arrival[] =>
  Array.from({ length: count }, (_, index) => ({ at: from + (index * spanMs) / count, evals }));
const decided = (arrivals: Arrival[], setting?: Setting) => [
  ...play(
    arrivals.toSorted((a, b) => a.at - b.at),
    seededRandom(1),
    setting,
  ),
];
const judged = (arrivals: Arrival[], setting?: Setting) =>
  decided(arrivals, setting).filter(({ pickedAs }) => pickedAs);
const within = (all, from: number, to: number) => all.filter(({ at }) => at >= from && at < to);
const countOf = (all, name: string) => all.filter(({ evalName }) => evalName === name).length;

test.each([
  ['a burst', evenly(100, 50)],
  ['two bursts', [...evenly(60, 50), ...evenly(40, 50, HOUR / 3)]],
  ['a steady flow', evenly(95 * 5, 5 * HOUR)],
])('%s under the budget is all judged, and none of it is targeted', (_name, arrivals) => {
  expect(decided(arrivals).filter(({ pickedAs, uniform }) => pickedAs === 'uniform' && uniform === 1)).toHaveLength(
    arrivals.length,
  );
});

test.each([1000, 20_000])('%i turns an hour are judged all through each hour, within the budget', (rate) => {
  const all = judged(evenly(rate * 4, 4 * HOUR));
  expect(within(all, HOUR / 2, HOUR).length).toBeGreaterThan(3);
  for (let hour = 0; hour < 4; hour++) {
    const count = within(all, hour * HOUR, (hour + 1) * HOUR).length;
    expect(count).toBeLessThanOrEqual(100);
    expect(count).toBeGreaterThan(90);
  }
  const later = within(all, HOUR, 4 * HOUR);
  expect(later.filter(({ at }) => at % HOUR >= HOUR / 2).length / later.length).toBeCloseTo(0.5, 0.8);
  // Weighted by the recorded chances, the judged turns stand for all the traffic, and so do the uniform ones alone.
  const uniform = later.filter(({ pickedAs }) => pickedAs === 'uniform');
  expect(later.reduce((sum, { total }) => sum + 1 / total, 0) / (rate * 3)).toBeCloseTo(1, 0.5);
  expect(uniform.reduce((sum, decision) => sum + 1 / decision.uniform, 0) / (rate * 3)).toBeCloseTo(1, 0.4);
  expect(uniform.length / later.length).toBeCloseTo(0.5, 0.7);
});

test.each([
  ['an hour', evenly(150, HOUR), {}, HOUR],
  ['an hour, after a quiet start', [...evenly(20, HOUR / 3), ...evenly(200, (2 * HOUR) / 3, HOUR / 3)], {}, HOUR],
  ['a day', evenly(600, DAY), { tokens_per_day: 200_000 }, DAY],
])('a slow climb leaves every turn a chance for %s', (_name, arrivals, budget, windowMs) => {
  const all = decided(arrivals, { budget });
  expect(within(all, 0, 0.97 * windowMs).filter(({ total }) => total === 0)).toEqual([]);
  expect(within(all, 0.8 * windowMs, windowMs).filter(({ pickedAs }) => pickedAs).length).toBeGreaterThan(4);
});

test.each([
  ['tokens', { tokens_per_day: 200_000 }],
  ['dollars', { usd_per_day: 0.26, prices: { input: 1, output: 4 } }],
])('a budget in %s lasts the day', (_name, budget) => {
  const secondDay = within(judged(evenly(90 * 48, 2 * DAY), { budget }), DAY, 2 * DAY);
  expect(secondDay.length).toBeLessThanOrEqual(201);
  expect(secondDay.length).toBeGreaterThan(180);
  expect(within(secondDay, 42 * HOUR, 48 * HOUR).length).toBeGreaterThan(30);
});

test('a restart does not refill it', () => {
  const state = restoreBudgetState(undefined);
  expect(judged(evenly(100, 50), { state })).toHaveLength(100);
  expect(judged(evenly(50, 50, 60_000), { state: JSON.parse(JSON.stringify(state)) })).toEqual([]);
});

test('evals share a budget equally, and what a small one does not need goes to the other', () => {
  const flood = evenly(6000, 3 * HOUR, 0, ['staging']);
  const counts = (perHour: number) => {
    const all = within(
      judged([...flood, ...evenly(3 * perHour, 3 * HOUR, 0, ['production'])], { evals: TEAMS }),
      HOUR,
      3 * HOUR,
    );
    return TEAMS.map(({ name }) => countOf(all, name) / 2);
  };
  for (const count of counts(300)) expect(Math.abs(count - 50)).toBeLessThan(4);
  const [staging, production] = counts(30);
  expect([production, staging > 62, staging <= 70]).toEqual([30, true, true]);
});

test("one eval's flood leaves a share of the day to one that starts later", () => {
  const arrivals = [...evenly(5000, HOUR, 0, ['staging']), ...evenly(119, 60_000, 9 * HOUR, ['production'])];
  const all = judged(arrivals, { evals: TEAMS, budget: { turns_per_hour: 10_000, tokens_per_day: 500_000 } });
  expect(countOf(all, 'production')).toBe(119);
});

test("an eval's own budget is its own", () => {
  const evals = [{ name: 'staging' }, { name: 'production', budget: { turns_per_hour: 20 } }];
  const all = judged([...evenly(100, 50, 0, ['staging']), ...evenly(20, 50, 60_000, ['production'])], { evals });
  expect([countOf(all, 'staging'), countOf(all, 'production')]).toEqual([100, 20]);
});

test('a turn that two evals judge counts once', () => {
  expect(judged(evenly(100, 50, 0, ['staging', 'production']), { evals: TEAMS })).toHaveLength(200);
});

test('runs count in what was spent, and leave live evals half', () => {
  const budget = { tokens_per_day: 100_000, prices: { input: 2, output: 8 } };
  const state = restoreBudgetState(undefined);
  const budgets = new Budgets(planBudgets({ judge: judgeSchema.parse({ budget }) }, []), state, START);
  budgets.spendOnRuns('judge', { inputTokens: 500_000, cachedInputTokens: 0, outputTokens: 0 });
  expect(budgets.usage()[1]).toMatchObject({ name: 'tokens_per_day', spent: 500_000 });
  expect(budgets.spentToday('judge')).toEqual({ tokens: 500_000, dollars: 1 });
  const count = judged(evenly(1000, DAY), { budget, state }).length;
  expect([count > 40, count <= 50]).toEqual([true, true]);
});

test('what 0.1.0 had spent stays spent', () => {
  const allowance = (windowMs: number, spent: number) => ({ window: START / windowMs, spent });
  const allowances = {
    turns_per_hour: allowance(HOUR, 100),
    tokens_per_day: allowance(DAY, 5000),
    usd_per_day: allowance(DAY, 0),
  };
  expect(judged(evenly(10, 50), { state: restoreBudgetState({ allowances }) })).toEqual([]);
});

test('a scheduled eval stops at its share of a daily limit', () => {
  const plan = planBudgets({ judge: judgeSchema.parse({ budget: { tokens_per_day: 100_000 } }) }, TEAMS);
  const budgets = new Budgets(plan, restoreBudgetState(undefined), START);
  let calls = 0;
  for (; calls < 200 && !budgets.hasSpentItsShare('staging'); calls++) {
    budgets.spend('staging', 'judge', { inputTokens: 1000, cachedInputTokens: 0, outputTokens: 0 });
  }
  expect([calls, budgets.rate('production').rate]).toEqual([75, 1]);
});
