import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { skipped } from '../../src/model/result.ts';
import { LabelStore } from '../../src/store/labels.ts';
import { ResultPruner } from '../../src/store/results/pruner.ts';
import { newLocation } from '../support/stores.ts';
import { dashboardContract, scored, storeWith } from './queries-contract.ts';

const folderWith = (entries: any[]) => storeWith(newLocation(), entries);

dashboardContract(newLocation);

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
    const { api, database } = await folderWith([{ traceId: 'a'.repeat(32), outcomes }]);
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
    await pruner.removeTextBefore(Date.now() + 1);
    await expect(mark(api, 1, 'a', 'wrong')).rejects.toThrow('past retention');
    await pruner.removeScoresBefore(Date.now() + 1);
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
    const { api, dataDir, store } = await folderWith([{ outcomes: { a: skipped('no_context', '') } }]);
    expect(await api.listLabels({})).toEqual({ items: [], next: null, evaluators: [] });
    expect(await new LabelStore(store).deleteOfTurns(['a'.repeat(32)], [])).toBe(0);
    expect(existsSync(join(dataDir, 'labels.db'))).toBe(false);
    await expect(mark(api, 1, 'a', 'right')).rejects.toThrow('no verdict');
    await expect(api.putLabel({ turn: 1, result_id: 'x', mark: 'right' })).rejects.toMatchObject({ code: 'not_found' });
  });

  test('deleting a label, a trace or a conversation leaves none of its text in the file', async () => {
    const outcomes = { a: scored(1) };
    const { api, dataDir, store } = await folderWith([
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
    expect(await new LabelStore(store).deleteOfTurns(['b'.repeat(32)], ['chat-3'])).toBe(2);
    expect((await api.listLabels({})).items).toMatchObject([{ query: 'kept-text', verdict: 'fail', mark: 'right' }]);
    expect([holds(dataDir, '-secret'), holds(dataDir, 'kept-text')]).toEqual([false, true]);
  });
});
