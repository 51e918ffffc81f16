import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { errored } from '../../src/model/result.ts';
import { resultsOf } from '../../src/model/results-of.ts';
import { createTurn, textMessage, transcriptOf, type Turn } from '../../src/model/turn.ts';
import { sql } from '../../src/store/database/sql.ts';
import type { TurnWrite } from '../../src/store/results/batch.ts';
import { closedTurnsOf } from '../../src/store/results/closed-turns.ts';
import { deleteTurns, deletionsAfter } from '../../src/store/results/deletions.ts';
import { countOpenConversations, dueConversationTurns } from '../../src/store/results/open-conversations.ts';
import { readOutbox } from '../../src/store/results/outbox.ts';
import { readPending } from '../../src/store/results/pending.ts';
import { ResultPruner } from '../../src/store/results/pruner.ts';
import { tallies, turnsOfTrace } from '../../src/store/results/reader.ts';
import { RESULTS } from '../../src/store/results/schema.ts';
import { removeSidecars, renewSidecar, takeOverWork } from '../../src/store/results/sidecars.ts';
import { readState, updateState } from '../../src/store/results/state.ts';
import { readTurns } from '../../src/store/results/turn-texts.ts';
import { ResultWriter } from '../../src/store/results/writer.ts';
import type { StoreLocation } from '../../src/store/store.ts';
import { newSpanId, newTraceId } from '../support/otlp.ts';
import { openTestStore } from '../support/stores.ts';

const scale = { type: 'boolean', min: 0, max: 1, direction: 'increase', threshold: 1 } as const;
const criterion = (name: string) => ({
  name,
  evaluator: name,
  version: '1',
  fingerprint: 'f',
  scale,
  judgeModel: null,
});
const PASS = { status: 'scored', score: 1, passed: true, explanation: 'Fine.' } as const;
const settings = { shapes: ['span'], comment: false } as any;

const newTurn = (known: Partial<Turn> = {}) =>
  createTurn({ traceId: newTraceId(), answerSpanId: newSpanId(), query: 'Asked', response: 'Answered', ...known });

function scoredWrite(turn: Turn, outcome: any = PASS, more: Partial<TurnWrite> = {}): TurnWrite {
  const results = resultsOf(turn, 'quality', [{ criterion: criterion('check'), outcome }], 1);
  return { turn, receivedAt: Date.now(), results: [{ results, settings }], pending: [], ...more };
}

const liveWrite = (turn: Turn, more: Partial<TurnWrite> = {}) =>
  scoredWrite(turn, PASS, { usedSpanIds: turn.level === 'turn' ? [turn.answerSpanId] : undefined, ...more });

function runWrite(turn: Turn, evalName: string): TurnWrite {
  const results = resultsOf(turn, evalName, [{ criterion: criterion('check'), outcome: PASS }], 1);
  return { turn, receivedAt: Date.now(), joinsStoredTurn: true, results: [{ results, settings }], pending: [] };
}

const pendingWrite = (turn: Turn): TurnWrite => ({
  turn,
  receivedAt: Date.now(),
  results: [],
  pending: [{ evalName: 'quality', criteria: [criterion('check')], probability: 0.5, isAdmitted: true, since: 5 }],
});

/** Each turn repeats the system prompt and all that came before it. */
function conversation(conversationId: string, length: number): Turn[] {
  const turns: Turn[] = [];
  for (let index = 0; index < length; index++) {
    const result = { rows: `${conversationId}-result-${index} \0 \ud800 `.repeat(50) };
    const call = { id: `call-${index}`, name: 'look_up', arguments: { index } };
    turns.push(
      newTurn({
        conversationId,
        system: 'Be brief. '.repeat(200),
        history: index === 0 ? [] : transcriptOf(turns.at(-1)!),
        query: `Question ${index}`,
        steps: [
          { role: 'assistant', parts: [{ type: 'tool_call', ...call }] },
          { role: 'tool', parts: [{ type: 'tool_result', id: call.id, result }] },
        ],
        toolCalls: [{ ...call, result, failed: false }],
        context: ['short', 'A long document. '.repeat(40)],
      }),
    );
  }
  return turns;
}

/** What both engines must do alike with live turns and results. */
export function resultsContract(newLocation: () => StoreLocation) {
  async function open(location = newLocation(), owner = 'a') {
    const database = (await openTestStore(location)).database(RESULTS);
    const copiesOf = async (text: string) => {
      const rows = await database.all<{ text: string }>(
        sql`SELECT content AS text FROM messages UNION ALL SELECT turn FROM turn_texts`,
      );
      return rows.filter((row) => row.text.includes(text)).length;
    };
    const totals = async () => (await tallies(database)).map(({ tally }) => tally);
    return {
      location,
      database,
      writer: new ResultWriter(database, owner),
      pruner: new ResultPruner(database),
      copiesOf,
      totals,
    };
  }

  test('sidecars that store the same turns at once store, count and export each result once', async () => {
    const { location, database, totals } = await open();
    const turns = Array.from({ length: 30 }, (_, index) => conversation(`chat-${index}`, 2)).flat();
    const sidecars = await Promise.all(['a', 'b', 'c'].map((owner) => open(location, owner)));
    const outcomes = await Promise.all(
      sidecars.map(({ writer }) => writer.write(turns.map((turn) => liveWrite(turn)))),
    );
    expect(outcomes.flatMap(({ written }) => written)).toHaveLength(60);
    expect(await totals()).toMatchObject([{ passed: 60, weight: 60 }]);
    const entries = await Promise.all(['a', 'b', 'c'].map((owner) => Array.fromAsync(readOutbox(database, owner))));
    const outgoing = entries.flat().flatMap((entry) => entry.outgoing);
    expect(outgoing.map(({ turn }) => turn)).toEqual(turns);
    expect(outgoing.map(({ results }) => results[0]!.id)).toEqual(
      turns.map((turn) => scoredWrite(turn).results[0]!.results[0]!.id),
    );
    await sidecars[0]!.writer.write(
      [],
      entries.flat().map(({ id }) => id),
    );
    expect(await database.all(sql`SELECT id FROM outbox`)).toEqual([]);
  });

  test('a message is stored once, and goes with the last turn that uses it', async () => {
    const { database, writer, pruner, copiesOf } = await open();
    const [kept, deleted] = [conversation('kept', 6), conversation('deleted', 2)];
    const writes = [...kept, ...deleted].map((turn, index) => scoredWrite(turn, PASS, { receivedAt: 1000 + index }));
    const { written, outbox } = await writer.write(writes);
    await writer.write([], [outbox!.id]);
    const read = async () =>
      [
        ...(
          await readTurns(
            database,
            written.map(({ id }) => id),
          )
        ).values(),
      ].map(({ turn }) => turn);
    expect(await read()).toEqual([...kept, ...deleted]);
    expect([await copiesOf('kept-result-0'), await copiesOf('Be brief.')]).toEqual([1, 1]);

    expect(await deleteTurns(database, new Set(), { kind: 'conversation', id: 'deleted' })).toBe(2);
    expect(await copiesOf('deleted-result')).toBe(0);
    await pruner.removeTextBefore(1005);
    expect(await read()).toEqual(kept.slice(5));
    await pruner.removeTextBefore(Infinity);
    expect(await copiesOf('')).toBe(0);
    expect((await pruner.bytes()).text).toBe(0);
  });

  test('retention beside writers and other sidecars loses no message that is in use, and leaves none behind', async () => {
    const { location, database, pruner, copiesOf } = await open();
    const sidecars = await Promise.all(['a', 'b', 'c'].map((owner) => open(location, owner)));
    const work = sidecars.map(async ({ writer, pruner: own }) => {
      for (let round = 0; round < 15; round++) {
        // Every sidecar uses these messages, and their last turn goes again and again.
        const waiting = conversation('chat', 2)[1];
        const { written } = await writer.write([pendingWrite(waiting!)]);
        const { id } = written[0]!;
        await own.removeTextBefore(Infinity);
        expect((await readTurns(database, [id])).get(id)?.turn).toEqual(waiting);
        const { outbox } = await writer.write([scoredWrite(waiting!, PASS, { id })]);
        await writer.write([], [outbox!.id]);
        await (round % 2 ? own.removeTextBefore(Infinity) : own.removeScoresBefore(Infinity));
      }
    });
    await Promise.all(work);
    while (await pruner.removeScoresBefore(Infinity));
    expect(await copiesOf('')).toBe(0);
    expect(await database.get(sql`SELECT text_bytes, score_rows FROM totals`)).toEqual({
      text_bytes: 0,
      score_rows: 0,
    });
  });

  test('old scores go and their sums stay, but work in progress keeps its turn', async () => {
    const { database, writer, pruner, totals } = await open();
    const [done, waiting, unexported] = [newTurn(), newTurn(), newTurn()];
    await renewSidecar(database, { id: 'a', scoredUntil: 0, report: {} }, 60_000);
    const { outbox } = await writer.write([scoredWrite(done), pendingWrite(waiting)]);
    await writer.write([scoredWrite(unexported)], [outbox!.id]);
    expect([await pruner.removeScoresBefore(Infinity), await pruner.removeScoresBefore(Infinity)]).toEqual([
      true,
      false,
    ]);
    const left = await Promise.all([done, waiting, unexported].map(({ traceId }) => turnsOfTrace(database, traceId)));
    expect(left.map((records) => records.length)).toEqual([0, 1, 1]);
    expect(await totals()).toMatchObject([{ passed: 2 }]);
    await pruner.forgetDeletions(0, 0);
    await pruner.removeSumsBefore(Date.now() + 3 * 86_400_000, Date.now());
    expect(await totals()).toEqual([]);
  });

  test("a later run's score replaces an error once, also after the turn's text has gone", async () => {
    const { database, writer, pruner, totals } = await open();
    const turn = newTurn();
    const { outbox } = await writer.write([scoredWrite(turn, errored('judge_timeout', ''))]);
    await writer.write([], [outbox!.id]);
    await pruner.removeTextBefore(Infinity);
    const again = () => scoredWrite(turn, PASS, { joinsStoredTurn: true });
    expect((await writer.write([again(), again()])).outbox!.outgoing).toHaveLength(1);
    expect((await writer.write([again()])).outbox).toBeUndefined();
    expect(await totals()).toMatchObject([{ passed: 1, errored: 0 }]);
    expect(await turnsOfTrace(database, turn.traceId)).toMatchObject([{ turn, results: [{ outcome: PASS }] }]);
  });

  test.for(['turn', 'operation'] as const)(
    'live scoring and scheduled runs each add their results to one %s, in any order and any batches',
    async (level) => {
      const { database, writer, totals } = await open();
      const plans = ['live,daily,hourly', 'daily,live,hourly', 'daily,hourly,live'].flatMap((order) =>
        [order, order.replaceAll(',', '|'), `${order},${order}`, `${order}|${order}`].map((plan) => plan.split('|')),
      );
      for (const plan of plans) {
        const turn = newTurn({ level });
        const judged = { ...pendingWrite(turn).pending[0]!, criteria: [criterion('judged')] };
        const writeOf = (name: string) =>
          name === 'live' ? liveWrite(turn, { pending: [judged] }) : runWrite(turn, name);
        const outcomes = [];
        for (const batch of plan) outcomes.push(await writer.write(batch.split(',').map(writeOf)));
        const exported = outcomes.flatMap(({ outbox }) => outbox?.outgoing ?? []).flatMap(({ results }) => results);
        expect(exported.map(({ evalName }) => evalName).toSorted(), plan.join('|')).toEqual([
          'daily',
          'hourly',
          'quality',
        ]);
        expect(outcomes.flatMap(({ written }) => written).flatMap(({ pending }) => pending)).toEqual([judged]);
        expect(await turnsOfTrace(database, turn.traceId)).toMatchObject([{ turn, results: { length: 4 } }]);
      }
      expect(await totals()).toMatchObject(Array.from({ length: 3 }, () => ({ passed: plans.length })));
    },
  );

  test('a turn that a run stored first is assembled live all the same, and joins its conversation', async () => {
    const { database, writer } = await open();
    const turn = newTurn({ conversationId: 'chat' });
    const closed = async () => (await closedTurnsOf(database, [turn.traceId])).get(turn.traceId);
    await writer.write([runWrite(turn, 'daily')]);
    expect(await closed()).toEqual({ spanIds: new Set(), latest: [] });
    await writer.write([liveWrite(turn, { receivedAt: 1000, opens: [{ evalName: 'talk', checkAt: 2000 }] })]);
    expect(await closed()).toMatchObject({ spanIds: new Set([turn.answerSpanId]), latest: { length: 1 } });
    expect(await dueConversationTurns(database, 'talk', { time: 2000, latest: 3000, limit: 9 })).toMatchObject([
      { receivedAt: 1000 },
    ]);
  });

  test('what was deleted is not stored again, and no later turn gets its id', async () => {
    const { database, writer } = await open();
    const [first, second, open_] = [
      newTurn(),
      newTurn({ conversationId: 'chat' }),
      newTurn({ conversationId: 'chat' }),
    ];
    const early = scoredWrite(open_, PASS, { receivedAt: Date.now() - 1000 });
    const { written } = await writer.write([scoredWrite(second), pendingWrite(first)]);
    await deleteTurns(database, new Set([first.traceId]), { kind: 'conversation', id: 'chat' });
    const lateVerdict = scoredWrite(first, PASS, { id: written[1]!.id });
    const joined = scoredWrite(newTurn({ level: 'conversation' }), PASS, { quotedTurnIds: [written[0]!.id] });
    expect((await writer.write([scoredWrite(first), scoredWrite(second), early, lateVerdict, joined])).written).toEqual(
      [],
    );
    const later = scoredWrite(newTurn({ conversationId: 'chat' }), PASS, { receivedAt: Date.now() + 1000 });
    expect((await writer.write([later])).written[0]!.id).toBeGreaterThan(written[1]!.id);
    expect((await deletionsAfter(database, 0)).map(({ traceId }) => traceId)).toEqual([
      first.traceId,
      second.traceId,
      null,
    ]);
  });

  test('the work of a sidecar that is gone passes to one that has its eval', async () => {
    const { database, writer } = await open();
    const { written } = await writer.write([pendingWrite(newTurn()), scoredWrite(newTurn())]);
    const takeOver = (evalNames: string[], takesOutbox: boolean) =>
      takeOverWork(database, 'b', { evalNames, anyEvalBefore: 0, takesOutbox });
    const row = { id: 'a', scoredUntil: 7, report: { is: 'well' } };
    expect(await renewSidecar(database, row, 60_000)).toEqual({
      hadLapsed: true,
      sidecars: [{ ...row, isExpired: false }],
    });
    expect(await takeOver(['quality'], true)).toBe(false);
    await removeSidecars(database, ['a']);
    expect([await takeOver(['other'], false), await takeOver(['quality'], true)]).toEqual([false, true]);
    expect(await readPending(database, 'b')).toEqual(new Map([[written[0]!.id, written[0]!.pending]]));
    expect(await Array.fromAsync(readOutbox(database, 'b'))).toHaveLength(1);
    expect((await readPending(database, 'a')).size).toBe(0);
  });

  test('closed turns and open conversations are found, whatever their ids hold', async () => {
    const { database, writer } = await open();
    const conversationId = `${randomBytes(4000).toString('hex')}\0`;
    const turns = [0, 1].map(() =>
      newTurn({ conversationId, userId: conversationId, history: [textMessage('user', 'Hi')] }),
    );
    const writes = turns.map((turn, index) =>
      scoredWrite(turn, PASS, {
        usedSpanIds: ['aa', 'bb'],
        opens: [{ evalName: 'chats', checkAt: 100 * (index + 1) }],
      }),
    );
    await writer.write(writes);
    const closed = await closedTurnsOf(database, [turns[0]!.traceId, newTraceId()]);
    expect([...closed.values()]).toMatchObject([{ spanIds: new Set(['aa', 'bb']), latest: [{ query: 'Asked' }] }]);
    const due = async (time: number, latest = 1000) =>
      (await dueConversationTurns(database, 'chats', { time, latest, limit: 1 })).length;
    expect([await due(99), await due(100), await due(0, 150)]).toEqual([0, 2, 2]);
    expect(await countOpenConversations(database)).toEqual([{ evalName: 'chats', count: 1 }]);
    expect(await deleteTurns(database, new Set(), { kind: 'conversation', id: conversationId })).toBe(2);
  });

  test('no update of a shared value is lost', async () => {
    const { location, database } = await open();
    const other = await open(location);
    const add = (index: number) =>
      updateState<number>(index % 2 ? database : other.database, 'count', (count = 0) => count + 1);
    await Promise.all(Array.from({ length: 30 }, (_, index) => add(index)));
    expect(await readState(database, 'count')).toBe(30);
  });
}
