import type { ClosedTurn } from '../../assemble/assembler.ts';
import { pastTurnOf } from '../../assemble/past.ts';
import type { Spending } from '../../sample/budget.ts';
import type { Claim, GroupReader } from '../../log/kafka/group-reader.ts';
import { checkedEntryOf, type KafkaLog } from '../../log/kafka/kafka-log.ts';
import { Partition } from '../partition.ts';
import { RefusalSpells } from '../uptime-clock.ts';
import type { BudgetShares } from './budget-shares.ts';
import { forwardTurn } from './conversation-turns.ts';
import { Desk, type Workshop } from './desk.ts';
import { Ledger } from './ledger.ts';

const UPKEEP_MS = 250;

/** One partition number of all the topics, for as long as this worker has it. */
export interface Assignment {
  shop: Workshop;
  log: KafkaLog;
  reader: GroupReader;
  claim: Claim;
}

/**
 * Scores a partition's turns until it is lost. Its place is committed only behind turns that the ledger has as
 * finished, so the next owner either replays a turn whole, or knows its remaining spans to be late.
 */
export async function scoreTurns(assignment: Assignment, shares: BudgetShares, onReady: () => void): Promise<void> {
  const { shop, log, reader, claim } = assignment;
  const { partition, signal } = claim;
  const { telemetry, results } = log.cluster.topics;
  const cursor = await claim.open(telemetry, checkedEntryOf);
  using share = new DisposableStack();
  await using ledger = new Ledger<Spending>({ log, fetcher: reader.fetcher, topic: results, partition }, signal);
  await ledger.recall(await cursor.startTime());
  const spent = await ledger.savedState();
  share.use(shares.take(partition, spent));
  ledger.clock = () => cursor.readTime;
  ledger.state = () => shares.spentBy(partition);
  onReady();

  let forwarding: Promise<unknown>[] = [];
  await using desk = new Desk(shop, ledger, signal, {
    add: (stored, evalName) => void forwarding.push(forwardTurn(log, stored, evalName, signal)),
  });
  function take(closed: ClosedTurn): void {
    const forwarded: Promise<unknown>[] = [];
    desk.add({
      offset: closed.firstOffset,
      start() {
        forwarding = forwarded;
        return desk.scoring.take(closed);
      },
      async finished() {
        await Promise.all(forwarded);
        signal.throwIfAborted();
        return [{ key: closed.turn.traceId, spanIds: closed.spanIds, past: pastTurnOf(closed.turn) }];
      },
    });
  }

  let saved = JSON.stringify(spent ?? {});
  const refusals = new RefusalSpells();
  function upkeep(): void {
    // Receivers cannot write to a partition that cannot be read.
    if (cursor.feed.isCutOff) refusals.refused(Date.now());
    const spending = JSON.stringify(shares.spentBy(partition));
    if (spending !== saved) ledger.saveState();
    saved = spending;
    ledger.forgetBefore(cursor.placeTime);
  }
  using _timer = setInterval(upkeep, UPKEEP_MS);
  await new Partition(cursor, {
    limits: shop.config.assembly,
    evals: shop.evals,
    refusals,
    closedSpans: (traceId) => ledger.memory.finishedSpans(traceId),
    closedTurns: (traceId) => ledger.memory.finishedTurns(traceId),
    take,
    room: () => desk.room(),
    safeOffset: async (offset) => desk.safeOffset(offset),
  }).run();
  upkeep();
}
