import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cursor } from '../model/log.ts';
import { Pacer } from '../model/pacer.ts';
import { groupIntoBatches, isWorthGathering, type Batch } from './batches.ts';

const READ_BYTES = 2 * 2 ** 20;
/** Together with the size of one read, this limits an exporter's memory during an outage. */
const MAX_BYTES_UNDER_WAY = 12 * 2 ** 20;
/** If a batch is stuck for this long, four more go through. If those succeed, the batch is at fault, not the destination. */
const STALL_MS = 10_000;
const STALL_EXTRA_BATCHES = 4;
/** The pause after a read that emptied the log, in which small entries gather. An idle exporter sends at once. */
const GATHER_MS = 20;

/**
 * Passes a cursor's entries to `exportBatch`, up to `concurrency` batches at once. It commits an offset only after
 * every earlier batch has finished. `exportBatch` may reject only because its signal aborted.
 */
export async function consumeQueue(
  cursor: Cursor,
  concurrency: number,
  exportBatch: (batch: Batch, abort: AbortSignal) => Promise<void>,
): Promise<void> {
  const abort = AbortSignal.any([cursor.signal]);
  setMaxListeners(0, abort);
  /** In rising order, since a Set keeps the order of insertion. */
  const unfinished = new Set<number>();
  /** When each was started, oldest first. */
  const underWay = new Map<Promise<void>, number>();
  const pacer = new Pacer(2);
  let bytesUnderWay = 0;
  let readUpTo = 0;
  let onRoom = (): void => {};

  function start(batch: Batch): void {
    bytesUnderWay += batch.bytes;
    const exporting = exportBatch(batch, abort)
      .then(
        () => {
          for (const payload of batch.payloads) payload.release();
          unfinished.delete(batch.firstOffset);
          cursor.commit(unfinished.values().next().value ?? readUpTo);
        },
        (error: unknown) => {
          if (!abort.aborted) throw error;
        },
      )
      .finally(() => {
        underWay.delete(exporting);
        bytesUnderWay -= batch.bytes;
        onRoom();
      });
    underWay.set(exporting, Date.now());
  }

  function isFull(): boolean {
    const isStalled = Date.now() - (underWay.values().next().value ?? Infinity) > STALL_MS;
    if (isStalled)
      return underWay.size >= concurrency + STALL_EXTRA_BATCHES || bytesUnderWay >= 2 * MAX_BYTES_UNDER_WAY;
    return underWay.size >= concurrency || bytesUnderWay >= MAX_BYTES_UNDER_WAY;
  }

  async function room(): Promise<boolean> {
    while (isFull()) await new Promise<void>((resolve) => (onRoom = resolve));
    return !abort.aborted;
  }

  const stallCheck = setInterval(() => onRoom(), 1000).unref();
  while (await room()) {
    const entries = await cursor.next(READ_BYTES);
    if (entries.length === 0) continue;
    const batches = groupIntoBatches(entries);
    for (const batch of batches) unfinished.add(batch.firstOffset);
    readUpTo = entries.at(-1)!.offset + 1;
    for (const batch of batches) {
      if (await room()) start(batch);
      // Encoding shares the thread that acknowledges requests.
      await pacer.pause();
    }
    if (cursor.isCaughtUp() && entries.some(isWorthGathering)) await sleep(GATHER_MS);
  }
  clearInterval(stallCheck);
  await Promise.all(underWay.keys());
}
