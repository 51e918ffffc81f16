import { setTimeout as sleep } from 'node:timers/promises';
import { ignoreAbort } from '../../log/kafka/client.ts';
import { LATEST } from '../../log/kafka/cluster.ts';
import { conversationKey } from '../conversation-rule.ts';
import { unpack } from './conversation-turns.ts';
import { Desk, type Job, type Workshop } from './desk.ts';
import type { HeldConversations, HeldTurn } from './held-conversations.ts';
import { Ledger } from './ledger.ts';
import type { Finished } from './memory.ts';
import type { Assignment } from './turns.ts';

const READ_BYTES = 64 * 1024;
const SWEEP_MS = 500;

/** The same turn can be in the conversations of several evals. */
const finishedKey = (evalName: string, traceId: string): string => `${evalName}\0${traceId}`;

function jobFor(held: HeldTurn[], desk: Desk, { evals }: Workshop): Job {
  let finished: Finished[] = [];
  return {
    offset: Math.min(...held.map(({ offset }) => offset)),
    start() {
      const forwarded = held.map(({ packed }) => unpack(packed));
      const { evalName } = forwarded[0]!;
      const live = evals.get(evalName);
      finished = forwarded.map(({ turn }) => ({
        key: finishedKey(evalName, turn.traceId),
        spanIds: [turn.answerSpanId],
      }));
      // A conversation with a turn missing is not judged as if it were whole.
      const lost = forwarded.find(({ turn }) => turn.skip?.reason === 'too_large' && turn.query === null);
      return live?.definition.evaluation_level === 'conversation'
        ? desk.scoring.scoreConversation(lost ? [lost] : forwarded, live)
        : [];
    },
    finished: async () => finished,
  };
}

/** Scores the conversations whose id leads to this partition, until it is lost. */
export async function scoreConversations(
  { shop, log, reader, claim }: Assignment,
  open: HeldConversations,
): Promise<void> {
  const { partition, signal } = claim;
  const { conversations, conversationResults } = log.cluster.topics;
  const cursor = await claim.open(conversations, (record) => (record.label ? record : undefined));
  await using ledger = new Ledger({ log, fetcher: reader.fetcher, topic: conversationResults, partition }, signal);
  await ledger.recall(await cursor.startTime());
  ledger.clock = () => cursor.readTime;
  // A joined conversation is never added to another.
  await using desk = new Desk(shop, ledger, signal, { add() {} });
  let readUpTo = cursor.place;

  async function read(): Promise<void> {
    while (!signal.aborted) {
      for (const { offset, value } of await cursor.next(READ_BYTES)) {
        const { evalName, receivedAt, turn } = unpack(value);
        readUpTo = offset + 1;
        if (ledger.memory.finishedSpans(finishedKey(evalName, turn.traceId))?.has(turn.answerSpanId)) continue;
        // A copy, which lets go of the fetch that it came in.
        open.add(conversationKey({ ...turn, evalName }), {
          offset,
          receivedAt,
          id: finishedKey(evalName, turn.traceId) + turn.answerSpanId,
          packed: Buffer.from(value),
        });
      }
      await desk.room();
    }
  }

  async function closeDue(): Promise<void> {
    for (;;) {
      await sleep(SWEEP_MS, undefined, { signal });
      const now = Date.now();
      if (!open.hasDue(now)) continue;
      // A conversation only looks idle while its next turn waits in a partition that is behind or has no owner.
      await reader.finished(signal);
      const end = await log.cluster.offset(conversations, partition, LATEST, signal);
      while (cursor.feed.takenUpTo < end) await sleep(SWEEP_MS / 10, undefined, { signal });
      for (const held of open.takeDue(now)) desk.add(jobFor(held, desk, shop));
    }
  }

  function commit(): void {
    cursor.commit(desk.safeOffset(open.oldestOffset() ?? readUpTo));
    ledger.forgetBefore(cursor.placeTime);
  }
  using _timer = setInterval(commit, SWEEP_MS);
  await Promise.all([read(), closeDue().catch(ignoreAbort(signal))]);
  commit();
}
