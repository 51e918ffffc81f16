import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { dashboardRoutes } from '../../src/api/dashboard.ts';
import { localService } from '../../src/api/local.ts';
import { errored, skipped } from '../../src/model/result.ts';
import { emptyTally, summarize, wilsonInterval } from '../../src/model/stats.ts';
import { createTurn } from '../../src/model/turn.ts';
import { createDashboardHandlers } from '../../src/server/dashboard/handlers.ts';
import { RESULTS } from '../../src/store/results/schema.ts';
import { ResultWriter } from '../../src/store/results/writer.ts';
import type { StoreLocation } from '../../src/store/store.ts';
import { newSpanId, newTraceId } from '../support/otlp.ts';
import { openTestStore } from '../support/stores.ts';

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const scale = { type: 'ordinal', min: 1, max: 5, direction: 'increase', threshold: 3 };
export const scored = (score: number) => ({
  status: 'scored',
  score,
  passed: score >= 3,
  explanation: `Scored ${score}.`,
});

/** Each entry is a turn's fields with its `outcomes` by evaluator, and becomes the turn of its position, from 1. */
export async function storeWith(location: StoreLocation, entries: any[]) {
  const store = await openTestStore(location);
  const database = store.database(RESULTS);
  const writes = entries.map(({ age = 0, probability = 1, fingerprint = 'f', outcomes, ...fields }) => {
    const ids = { traceId: newTraceId(), answerSpanId: newSpanId() };
    const turn = createTurn({ ...ids, serviceName: 'app', query: 'Asked', response: 'Answered', ...fields });
    const receivedAt = Date.now() - age;
    const results = Object.entries(outcomes).map(([name, outcome]) => ({
      evalName: 'quality',
      criterion: { name, evaluator: name, version: '1', fingerprint, scale, judgeModel: 'judge' },
      outcome,
      probability,
      time: receivedAt + 300,
      usage: { inputTokens: 10, cachedInputTokens: 0, outputTokens: 1 },
    }));
    return { turn, receivedAt, results: [{ results }], pending: [] };
  });
  await new ResultWriter(database, 'test').write(writes);
  const dataDir = location.data_dir;
  return { dataDir, store, database, api: localService(dashboardRoutes, createDashboardHandlers(store)) };
}

const times = (count: number, entry: object) => Array.from({ length: count }, () => entry);

/** What the dashboard must show alike on both engines. */
export function dashboardContract(newLocation: () => StoreLocation) {
  const folderWith = (entries: any[]) => storeWith(newLocation(), entries);

  describe('the overview', () => {
    test('weights rates by sampling probability, and keeps errors and skips out of them', async () => {
      const { api } = await folderWith([
        ...times(8, { outcomes: { relevance: scored(5) } }),
        ...times(2, { probability: 0.1, outcomes: { relevance: scored(1) } }),
        ...times(2, { outcomes: { relevance: errored('judge_timeout', '') } }),
        ...times(3, { outcomes: { relevance: skipped('over_budget', '') } }),
        { outcomes: { relevance: skipped('not_applicable', '') } },
      ]);
      const overview = dashboardRoutes.getOverview.output.parse(await api.getOverview({}));
      const [relevance] = overview.evals[0].evaluators;
      expect(relevance).toMatchObject({ passed: 8, failed: 2, errored: 2, skipped: 4, lag_ms: 300, tokens: 176 });
      expect(relevance.pass_rate).toBeCloseTo(8 / 28);
      expect(relevance.mean).toBeCloseTo(60 / 28);
      expect(relevance.coverage).toBeCloseTo(10 / 15);
      const sums = { weight: 28, weightSquared: 208, weightedPasses: 8, weightSquaredPasses: 8 };
      const { interval } = summarize({ ...emptyTally(), passed: 8, failed: 2, ...sums });
      expect([relevance.interval.low, relevance.interval.high]).toEqual([
        expect.closeTo(interval!.low),
        expect.closeTo(interval!.high),
      ]);
      expect(relevance.interval.high).toBeGreaterThan(wilsonInterval(8 / 28, 10).high);
      expect(overview.unscored).toEqual([
        { status: 'errored', reason: 'judge_timeout', count: 2 },
        { status: 'skipped', reason: 'over_budget', count: 3 },
        { status: 'skipped', reason: 'not_applicable', count: 1 },
      ]);
    });

    test('each range holds the results of its length, in the step where they arrived', async () => {
      const ages = [60 * DAY, 20 * DAY, 3 * DAY, 5 * HOUR, HOUR / 2, 60_000];
      const { api } = await folderWith(ages.map((age) => ({ age, outcomes: { relevance: scored(4) } })));
      const { items } = await api.listTurns({});
      for (const [index, range] of (['15m', '1h', '24h', '7d', '30d', '90d'] as const).entries()) {
        const { evals, times: starts, step_ms } = await api.getOverview({ range });
        const { passed, series } = evals[0].evaluators[0];
        const arrived = (start) => items.filter(({ received_at: at }) => at >= start && at < start + step_ms).length;
        expect(passed).toBe(index + 1);
        expect(series.scored).toEqual(starts.map(arrived));
        expect(series.mean).toEqual(starts.map((start) => (arrived(start) ? 4 : null)));
      }
    });

    test.each([
      [[1000], '15m'],
      [[40 * DAY, 1000], '24h'],
      [[40 * DAY, 12 * DAY], '30d'],
    ])('turns of the ages %j open on %s', async (ages, range) => {
      const { api } = await folderWith(ages.map((age) => ({ age, outcomes: { relevance: scored(4) } })));
      expect((await api.getOverview({})).range).toBe(range);
    });

    test('a split gives the busiest values a group each, and the rest one together', async () => {
      const models = ['a', 'b', 'c', 'd', 'e', "f'); DROP TABLE rollups; --"];
      const { api } = await folderWith([
        ...models.flatMap((model) => times(3, { model, outcomes: { relevance: scored(5) } })),
        ...['y', 'z'].map((model) => ({ model, outcomes: { relevance: scored(1) } })),
      ]);
      const { groups } = (await api.getOverview({ split: 'model' })).evals[0].evaluators[0];
      expect(groups.map(({ value, passed, failed }) => [value, passed, failed])).toEqual([
        ...models.map((model) => [model, 3, 0]),
        [null, 0, 2],
      ]);
      expect((await api.getOverview({ model: models[5] })).totals).toMatchObject({ passed: 3, failed: 0 });
      expect((await api.getOverview({ model: 'unknown' })).evals).toEqual([]);
    });

    test('names the switch for a service that records no content, until it does', async () => {
      const skip = { reason: 'content_missing', detail: 'Set ACME_CAPTURE.', isCaptureOff: true };
      const outcomes = { relevance: skipped('content_missing', skip.detail) };
      const { api } = await folderWith([
        { serviceName: 'mended', skip, outcomes },
        { serviceName: 'silent', skip, outcomes },
        { serviceName: 'blank', skip: { reason: 'content_missing', detail: 'The response is empty.' }, outcomes },
        { serviceName: 'mended', outcomes: { relevance: scored(5) } },
      ]);
      expect((await api.getOverview({})).missing_content).toMatchObject([
        { service_name: 'silent', detail: skip.detail },
      ]);
      expect((await api.getOverview({ service_name: 'blank' })).missing_content).toEqual([]);
      expect((await api.getChoices({})).sources.service_name.toSorted()).toEqual(['blank', 'mended', 'silent']);
    });

    test('says when figures mix configurations of an evaluator', async () => {
      const { api } = await folderWith([
        { age: 5 * HOUR, fingerprint: 'old', outcomes: { relevance: scored(5) } },
        { fingerprint: 'new', outcomes: { relevance: scored(1) } },
      ]);
      expect((await api.getOverview({ range: '24h' })).evals[0].evaluators).toMatchObject([{ versions: 2, mean: 3 }]);
      expect((await api.getOverview({ range: '1h' })).evals[0].evaluators).toMatchObject([{ versions: 1, mean: 1 }]);
    });
  });

  test('paging through any filter finds exactly the turns that match it', async () => {
    const outcome = fc.constantFrom<any>(
      scored(1),
      scored(5),
      errored('judge_timeout', ''),
      skipped('no_context', ''),
      skipped('content_missing', ''),
    );
    const entry = fc.record({
      age: fc.nat(5 * DAY),
      serviceName: fc.constantFrom('one', 'two'),
      model: fc.constantFrom('m', null),
      outcomes: fc.record({ a: outcome, b: outcome }),
    });
    const entries = await fc.sample(entry, { seed: 1, numRuns: 40 });
    const { api } = await folderWith(entries);
    const filters = fc.record(
      {
        eval: fc.constantFrom('quality', 'quality', 'other'),
        evaluator: fc.constantFrom('a', 'b'),
        service_name: fc.constantFrom('one', 'two'),
        model: fc.constantFrom('m', ''),
        status: fc.constantFrom('failed', 'errored', 'skipped'),
        reason: fc.constantFrom('judge_timeout', 'no_context', 'content_missing'),
      },
      { requiredKeys: [] },
    );
    const factsOf = ({ serviceName, model, outcomes }) =>
      Object.entries<any>(outcomes).map(([evaluator, { status, passed, reason, cause }]) => ({
        eval: 'quality',
        evaluator,
        service_name: serviceName,
        model: model ?? '',
        status: passed === false ? 'failed' : status,
        reason: reason ?? cause,
      }));
    const check = async (filter) => {
      const matches = (facts) => Object.entries(filter).every(([key, value]) => facts[key] === value);
      const expected = entries.flatMap((each, index) => (factsOf(each).some(matches) ? [index + 1] : [])).toReversed();
      const found = [];
      let after;
      do {
        const { items, next } = await api.listTurns({ ...filter, limit: 7, after });
        found.push(...items.map(({ id }) => id));
        after = next ?? undefined;
      } while (after);
      expect(found).toEqual(expected);
    };
    await fc.assert(fc.asyncProperty(filters, check), { seed: 1, numRuns: 400 });
  });
}
