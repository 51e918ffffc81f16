import { expect, test } from 'vitest';
import { errored, skipped } from '../../src/model/result.ts';
import { DAY_MS as DAY, HOUR_MS as HOUR } from '../../src/model/time.ts';
import { ResultPruner } from '../../src/store/results/pruner.ts';
import type { StoreLocation } from '../../src/store/store.ts';
import { scored, storeWith } from './queries-contract.ts';

/** The overview over a period or by a declared dimension, alike on both engines. */
export function slicesContract(newLocation: () => StoreLocation) {
  test('a period holds the results between its ends, in whole minutes, hours or days', async () => {
    const ages = [40 * DAY, 10 * DAY, 5 * HOUR, 3 * HOUR, 0];
    const { api } = await storeWith(
      newLocation(),
      ages.map((age) => ({ age, outcomes: { relevance: scored(4) } })),
    );
    const between = async (from: number, to?: number) => {
      const overview = await api.getOverview({ from: Date.now() - from, to: to && Date.now() - to });
      expect(overview.times.length).toBeLessThanOrEqual(61);
      return overview.totals.passed;
    };
    expect(await between(4 * HOUR, 2 * HOUR)).toBe(1);
    expect(await between(10 * DAY + 60_000, 10 * DAY - 60_000)).toBe(1);
    expect(await between(50 * DAY, 5 * DAY)).toBe(2);
    expect(await between(6 * HOUR)).toBe(3);
    await expect(between(HOUR, 2 * HOUR)).rejects.toMatchObject({ code: 'invalid_request' });
  });

  test('a declared dimension splits and filters exactly as a source does', async () => {
    const outcomes = [scored(5), scored(1), scored(4), errored('judge_timeout', ''), skipped('not_applicable', '')];
    const key = 'app."locale"';
    const entries = Array.from({ length: 90 }, (_, index) => {
      const model = ['', 'nl', "n'l", 'a', 'b', 'c', 'd', 'e'][index < 2 ? 7 - index : index % 6];
      const dimensions = model ? { [key]: model } : undefined;
      return {
        model,
        dimensions,
        age: index * 9000,
        probability: 2 ** -(index % 4),
        outcomes: { relevance: outcomes[index % 5] },
      };
    });
    const { api, database } = await storeWith(newLocation(), entries);
    const figures = async (request: object, hasTokens = true) => {
      const { evals, totals, unscored } = await api.getOverview({ range: '24h', ...request });
      return { evaluator: { ...evals[0].evaluators[0], ...(!hasTokens && { tokens: 0 }) }, totals, unscored };
    };
    const expectAlike = async (more: object, hasTokens: boolean) => {
      const of = (request: object) => figures({ ...more, ...request }, hasTokens);
      expect(await of({ split: key })).toEqual(await of({ split: 'model' }));
      const dimensions = { [key]: "n'l" };
      expect(await of({ dimensions })).toEqual(await of({ model: "n'l" }));
      expect(await of({ dimensions, split: key })).toEqual(await of({ model: "n'l", split: 'model' }));
    };
    await expectAlike({}, true);
    await expectAlike({ range: '30d' }, true);
    // These add up single results.
    await expectAlike({ range: '1h' }, false);
    await expectAlike({ service_name: 'app' }, false);
    expect(await figures({ dimensions: { [key]: '' } }, false)).toEqual(await figures({ model: '' }, false));
    const byService = { split: 'service_name' };
    expect(await figures({ ...byService, dimensions: { [key]: 'nl' } }, false)).toEqual(
      await figures({ ...byService, model: 'nl' }, false),
    );
    await expect(figures({ split: 'app.other' })).rejects.toMatchObject({ code: 'invalid_request' });

    // The sums outlive single scores, until their own time is up.
    const pruner = new ResultPruner(database);
    await pruner.removeScoresBefore(Date.now() - 400_000);
    await expectAlike({}, true);
    await pruner.removeSumsBefore(Date.now() + 2 * DAY, Date.now());
    expect((await api.getOverview({ range: '24h', dimensions: { [key]: 'nl' } })).evals).toEqual([]);
  });

  test('turns without a dimension that all passed have a rate of exactly 1, whatever the weights', async () => {
    const entries = Array.from({ length: 60 }, (_, index) => ({
      dimensions: index % 2 ? { tier: `t${index % 3}` } : undefined,
      probability: 1 / (1 + index / 7),
      outcomes: { relevance: scored(index % 4 === 1 ? 1 : 5) },
    }));
    const { api } = await storeWith(newLocation(), entries);
    const { groups } = (await api.getOverview({ range: '24h', split: 'tier' })).evals[0].evaluators[0];
    expect(groups[0]).toMatchObject({ value: '', passed: 30, failed: 0, pass_rate: 1 });
  });

  test('a few turns without a dimension are among all others', async () => {
    const entries = Array.from({ length: 25 }, (_, index) => ({
      dimensions: index > 0 ? { tier: `t${index % 8}` } : undefined,
      outcomes: { relevance: scored(index > 0 ? 5 : 1) },
    }));
    const { api } = await storeWith(newLocation(), entries);
    const { groups } = (await api.getOverview({ range: '24h', split: 'tier' })).evals[0].evaluators[0];
    expect(groups.at(-1)).toMatchObject({ value: null, passed: 6, failed: 1 });
  });
}
