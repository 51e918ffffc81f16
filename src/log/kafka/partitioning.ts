import { crc32, gzipSync } from 'node:zlib';
import type { Payload } from '../../model/log.ts';
import { checkRequest } from '../../otlp/check.ts';
import { createPayload } from '../../otlp/payload.ts';
import { splitRequest } from '../../otlp/split.ts';
import { eachField, FIRST_FIELD_TAG, readerOf } from '../../otlp/walk.ts';
import { storedSize } from './records.ts';

/** Every receiver of every version must agree on this. */
export function partitionOf(key: string | Buffer, partitions: number): number {
  return Math.floor((crc32(key) / 2 ** 32) * partitions);
}

function partOf(
  { signal, origin }: Payload,
  bytes: Buffer,
  items: number = checkRequest(signal, bytes).items,
): Payload {
  return createPayload({ signal, origin, items, bytes, gzipped: false });
}

/** A resource's metrics stay together, since an exporter turns each running total into a difference from the last. */
function byResource(payload: Payload, partitions: number): [number, Payload][] {
  const bytes = payload.plain();
  const reader = readerOf(bytes);
  const groups = new Map<number, Buffer[]>();
  let start = 0;
  eachField(reader, bytes.length, FIRST_FIELD_TAG, (end) => {
    let partition = 0;
    eachField(
      reader,
      end,
      FIRST_FIELD_TAG,
      (to) => (partition = partitionOf(bytes.subarray(reader.pos, to), partitions)),
    );
    (groups.get(partition) ?? groups.set(partition, []).get(partition)!).push(bytes.subarray(start, end));
    start = end;
  });
  return [...groups].map(([partition, chunks]) => [partition, partOf(payload, Buffer.concat(chunks))]);
}

function byTrace(payload: Payload, partitions: number): [number, Payload][] {
  const items = new Uint32Array(partitions);
  const anywhere = Math.floor(Math.random() * partitions);
  let [lastId, partition] = ['', anywhere];
  const parts = splitRequest(payload.signal, payload.plain(), (traceId) => {
    if (traceId !== lastId) partition = traceId === '' ? anywhere : partitionOf(traceId, partitions);
    lastId = traceId;
    items[partition]!++;
    return partition;
  });
  return [...parts].map(([key, bytes]) => [key, parts.size === 1 ? payload : partOf(payload, bytes, items[key])]);
}

/** Pieces within `maxBytes`, apart from a single span, log record or metric that is larger even when gzipped. */
function cut(payload: Payload, maxBytes: number): Payload[] {
  const { signal, origin, items } = payload;
  if (storedSize(payload.bytes) <= maxBytes) return [payload];
  const plain = payload.plain();
  let count = 0;
  splitRequest(signal, plain, (_, index) => {
    count = index + 1;
  });
  if (count <= 1) return [createPayload({ signal, origin, items, bytes: gzipSync(plain), gzipped: true })];
  const perPiece = count / Math.ceil((plain.length * 1.1) / maxBytes + 1);
  const pieces = splitRequest(signal, plain, (_, index) => Math.floor(index / perPiece));
  return [...pieces.values()].flatMap((bytes) => cut(partOf(payload, bytes), maxBytes));
}

/** Divides a request so that each trace goes to its own partition, in pieces that the broker takes. */
export function divideAmong(payload: Payload, partitions: number, maxBytes: number): [number, Payload][] {
  const parts = (payload.signal === 'metrics' ? byResource : byTrace)(payload, partitions);
  return parts.flatMap(([partition, part]) =>
    cut(part, maxBytes).map((piece): [number, Payload] => [partition, piece]),
  );
}
