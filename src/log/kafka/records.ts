import type { LogEntry, Payload } from '../../model/log.ts';
import { createPayload } from '../../otlp/payload.ts';

export const LABEL_HEADER = 'turnmark';

/** Room for a record's label, and its share of the batch and the request around it. */
const OVERHEAD_BYTES = 400;

/** What a record is, in one header. The value of a record with a `payload` is a plain OTLP request. */
export interface Label {
  payload?: Pick<Payload, 'signal' | 'origin' | 'items' | 'gzipped'>;
  /** Written by 0.1.0 on results. One that lies at another offset lost a race with another worker, and is void. */
  expected?: number;
}

export interface NewRecord {
  label: Label;
  value: Buffer;
}

export interface KafkaRecord {
  offset: number;
  receivedAt: number;
  uptime: number;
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

/** Whether Turnmark wrote it, and it is not void. */
export function counts({ label, offset }: KafkaRecord): boolean {
  return label !== undefined && (label.expected ?? offset) === offset;
}

export function entryOf(record: KafkaRecord): LogEntry | undefined {
  const { offset, receivedAt, uptime, label, value } = record;
  if (!label?.payload || !counts(record)) return undefined;
  const { signal, origin, items, gzipped } = label.payload;
  return { offset, receivedAt, uptime, payload: createPayload({ signal, origin, items, gzipped, bytes: value }) };
}
