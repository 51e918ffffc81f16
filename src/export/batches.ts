import type { LogEntry, Payload, Signal } from '../model/log.ts';
import { createPayload } from '../otlp/payload.ts';

/** An entry of this size is sent as its own request, so its bytes need no re-encoding. */
const LARGE_ENTRY_BYTES = 128 * 2 ** 10;
/** Under the 1 MB that proxies commonly allow. */
const MERGED_BYTES = 768 * 2 ** 10;

/** Entries of one signal that leave together. */
export interface Batch {
  firstOffset: number;
  /** Its size without compression. */
  bytes: number;
  payloads: Payload[];
}

/** Whether to wait for more entries to merge with this one. Results are already batched, and large entries go alone. */
export function isWorthGathering({ payload }: LogEntry): boolean {
  return payload.origin === 'app' && payload.plainSize < LARGE_ENTRY_BYTES;
}

/** Batches are ordered by their first offset, and each keeps its entries in the order of the log. */
export function groupIntoBatches(entries: LogEntry[]): Batch[] {
  const batches: Batch[] = [];
  const open = new Map<Signal, Batch>();
  for (const { offset, payload } of entries) {
    const bytes = payload.plainSize;
    const isLarge = bytes >= LARGE_ENTRY_BYTES;
    let batch = open.get(payload.signal);
    // Only metrics depend on their order, so small spans and logs go on merging past a large entry.
    if (isLarge && payload.signal === 'metrics') open.delete('metrics');
    if (isLarge || !batch || batch.bytes + bytes > MERGED_BYTES) {
      batches.push((batch = { firstOffset: offset, bytes: 0, payloads: [] }));
      if (!isLarge) open.set(payload.signal, batch);
    }
    batch.bytes += bytes;
    batch.payloads.push(payload);
  }
  return batches;
}

/** Serialized OTLP requests, put end to end, are one request. */
export function merge(payloads: Payload[]): Payload {
  const first = payloads[0]!;
  if (payloads.length === 1) return first;
  return createPayload({
    signal: first.signal,
    origin: first.origin,
    items: payloads.reduce((sum, { items }) => sum + items, 0),
    bytes: Buffer.concat(payloads.map((payload) => payload.plain())),
    gzipped: false,
  });
}
