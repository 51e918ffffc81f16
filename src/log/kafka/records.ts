import type { LogEntry, Payload } from '../../model/log.ts';
import { createPayload } from '../../otlp/payload.ts';

export const LABEL_HEADER = 'turnmark';

/** Room for a record's label, and its share of the batch and the request around it. */
const OVERHEAD_BYTES = 400;

/** What a record is, in one header. The value of a record with a `payload` is a plain OTLP request. */
export interface Label {
  payload?: Pick<Payload, 'signal' | 'origin' | 'items' | 'gzipped'>;
  /** In a journal, the offset that its writer expected it to get. */
  expected?: number;
}

export interface NewRecord {
  label: Label;
  value: Buffer;
}

export interface KafkaRecord {
  offset: number;
  /** Never falls within a partition. */
  receivedAt: number;
  /** Absent from a record that Turnmark did not write. */
  label: Label | undefined;
  value: Buffer;
}

export function storedSize(bytes: Buffer): number {
  return bytes.length + OVERHEAD_BYTES;
}

export function sizeOfWrite(records: NewRecord[]): number {
  return records.reduce((sum, { value }) => sum + storedSize(value), 0);
}

export function recordOf({ signal, origin, items, gzipped, bytes }: Payload): NewRecord {
  return { label: { payload: { signal, origin, items, gzipped } }, value: bytes };
}

/** A journal's record is void unless it lies where its writer expected. See `Journal`. */
export function counts({ label, offset }: KafkaRecord): boolean {
  return label !== undefined && (label.expected ?? offset) === offset;
}

export function entryOf(record: KafkaRecord): LogEntry | undefined {
  const { offset, receivedAt, label, value } = record;
  if (!label?.payload || !counts(record)) return undefined;
  return { offset, receivedAt, payload: createPayload({ ...label.payload, bytes: value }) };
}
