import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createDashboardHandlers } from '../../src/server/dashboard/handlers.ts';
import { dashboardRoutes } from '../../src/api/dashboard.ts';
import { localService } from '../../src/api/local.ts';
import { errored, skipped } from '../../src/model/result.ts';
import { wilsonInterval } from '../../src/model/stats.ts';
import { createTurn } from '../../src/model/turn.ts';
import { deleteLabels } from '../../src/store/labels.ts';
import { emptyBatch } from '../../src/store/results/batch.ts';
import { ResultPruner } from '../../src/store/results/pruner.ts';
import { openResultsDatabase } from '../../src/store/results/schema.ts';
import { ResultWriter } from '../../src/store/results/writer.ts';
import { tempDir } from '../support/cli.ts';
import { newSpanId, newTraceId } from '../support/otlp.ts';

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const scale = { type: 'ordinal', min: 1, max: 5, direction: 'increase', threshold: 3 };
const scored = (score: number) => ({ status: 'scored', score, passed: score >= 3, explanation: `Scored ${score}.` });

/** Each entry is a turn's fields with its `outcomes` by evaluator, and becomes the turn of its position, from 1. */
function folderWith(entries: any[]) {
  const dataDir = tempDir();
  const database = openResultsDatabase(dataDir);
  const writer = new ResultWriter(database);
  const batch = emptyBatch();
  for (const { age = 0, probability = 1, fingerprint = 'f', outcomes, ...fields } of entries) {
    const ids = { traceId: newTraceId(), answerSpanId: newSpanId() };
    const turn = createTurn({ ...ids, serviceName: 'app', query: 'Asked', response: 'Answered', ...fields });
    const stored = { id: writer.nextTurnId(), turn, receivedAt: Date.now() - age };
    const results = Object.entries(outcomes).map(([name, outcome]) => ({
      evalName: 'quality',
      criterion: { name, evaluator: name, version: '1', fingerprint, scale, judgeModel: 'judge' },
      outcome,
      probability,
      time: stored.receivedAt + 300,
      usage: { inputTokens: 10, cachedInputTokens: 0, outputTokens: 1 },
    }));
    batch.turns.push({ stored, usedSpanIds: [], keepsText: true });
    batch.results.push({ stored, results });
  }
  writer.write(batch);
  return { dataDir, database, api: localService(dashboardRoutes, createDashboardHandlers(dataDir)) };
}

const times = (count: number, entry: object) => Array.from({ length: count }, () => entry);

describe('the overview', () => {
  test('weights rates by sampling probability, and keeps errors and skips out of them', async () => {
    const { api } = folderWith([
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
    expect(relevance.interval.low).toBeCloseTo(wilsonInterval(8 / 28, 28 ** 2 / 208).low);
    expect(overview.unscored).toEqual([
      { status: 'errored', reason: 'judge_timeout', count: 2 },
      { status: 'skipped', reason: 'over_budget', count: 3 },
      { status: 'skipped', reason: 'not_applicable', count: 1 },
    ]);
  });

  test('each range holds the results of its length, in the step where they arrived', async () => {
    const ages = [60 * DAY, 20 * DAY, 3 * DAY, 5 * HOUR, HOUR / 2, 60_000];
    const { api } = folderWith(ages.map((age) => ({ age, outcomes: { relevance: scored(4) } })));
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
    const { api } = folderWith(ages.map((age) => ({ age, outcomes: { relevance: scored(4) } })));
    expect((await api.getOverview({})).range).toBe(range);
  });

  test('a split gives the busiest values a group each, and the rest one together', async () => {
    const models = ['a', 'b', 'c', 'd', 'e', "f'); DROP TABLE rollups; --"];
    const { api } = folderWith([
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

  test('says when figures mix configurations of an evaluator', async () => {
    const { api } = folderWith([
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
  const { api } = folderWith(entries);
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

describe('labels', () => {
  async function mark(api, turn: number, name: string, value: string) {
    const { results } = await api.getTurn({ turn });
    const result_id = results.find((result) => result.name === name).id;
    await api.putLabel({ turn, result_id, mark: value });
    return result_id;
  }
  const holds = (dataDir: string, text: string) =>
    readdirSync(dataDir).some((name) => name.startsWith('labels') && readFileSync(join(dataDir, name)).includes(text));

  test('say whether the answer should pass, and outlive the turn', async () => {
    const outcomes = { a: scored(5), b: scored(5), c: scored(1), d: scored(1) };
    const { api, database } = folderWith([{ traceId: 'a'.repeat(32), outcomes }]);
    await mark(api, 1, 'a', 'wrong');
    for (const [name, value] of Object.entries({ a: 'right', b: 'wrong', c: 'right', d: 'wrong' })) {
      await mark(api, 1, name, value);
    }
    expect((await api.getTurn({ turn: 1 })).results.map((each) => each.mark)).toEqual([
      'right',
      'wrong',
      'right',
      'wrong',
    ]);

    const pruner = new ResultPruner(database);
    pruner.removeTextBefore(Date.now() + 1);
    await expect(mark(api, 1, 'a', 'wrong')).rejects.toThrow('past retention');
    pruner.removeScoresBefore(Date.now() + 1, Date.now());
    await expect(api.getTurn({ turn: 1 })).rejects.toMatchObject({ code: 'not_found' });
    expect((await api.listLabelledRows({})).items).toEqual([
      {
        query: 'Asked',
        response: 'Answered',
        trace_id: 'a'.repeat(32),
        human: { a: true, b: false, c: false, d: true },
      },
    ]);
  });

  test('only a verdict can be marked, and looking creates no file', async () => {
    const { api, dataDir } = folderWith([{ outcomes: { a: skipped('no_context', '') } }]);
    expect(await api.listLabels({})).toEqual({ items: [], next: null, evaluators: [] });
    expect(deleteLabels(dataDir, { traceIds: ['a'.repeat(32)] })).toBe(0);
    expect(existsSync(join(dataDir, 'labels.db'))).toBe(false);
    await expect(mark(api, 1, 'a', 'right')).rejects.toThrow('no verdict');
    await expect(api.putLabel({ turn: 1, result_id: 'x', mark: 'right' })).rejects.toMatchObject({ code: 'not_found' });
  });

  test('deleting a label, a trace or a conversation leaves none of its text in the file', async () => {
    const outcomes = { a: scored(1) };
    const { api, dataDir } = folderWith([
      { query: 'first-secret', outcomes },
      { query: 'second-secret '.repeat(2000), traceId: 'b'.repeat(32), outcomes },
      { query: 'third-secret', conversationId: 'chat-3', outcomes },
      { query: 'kept-text', outcomes },
    ]);
    const result_id = await mark(api, 1, 'a', 'right');
    for (const turn of [2, 3, 4]) await mark(api, turn, 'a', 'right');
    const firstPage = await api.listLabelledRows({ limit: 3 });
    expect((await api.listLabelledRows({ after: firstPage.next })).items).toMatchObject([{ query: 'kept-text' }]);

    expect(await api.deleteLabel({ result_id })).toEqual({ deleted: 1 });
    expect(deleteLabels(dataDir, { traceIds: ['b'.repeat(32)], conversationIds: ['chat-3'] })).toBe(2);
    expect((await api.listLabels({})).items).toMatchObject([{ query: 'kept-text', verdict: 'fail', mark: 'right' }]);
    expect([holds(dataDir, '-secret'), holds(dataDir, 'kept-text')]).toEqual([false, true]);
  });
});
