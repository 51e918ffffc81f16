import type { LogEntry, Payload, Signal } from '../model/log.ts';
import { createPayload } from '../otlp/payload.ts';

/** From this size an entry is worth a request of its own, and so keeps the bytes that arrived. */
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

/** Results come gathered already, and a large entry leaves alone anyway. */
export function isWorthGathering({ payload }: LogEntry): boolean {
  return payload.origin === 'app' && payload.plainSize < LARGE_ENTRY_BYTES;
}

/** In the order of their first offsets, and within a signal in the order of the log. */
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
