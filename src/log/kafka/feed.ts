import { IS_CONTROL, type RecordsBatch } from '@platformatic/kafka';
import { isObject, tryParseJson } from '../../model/json.ts';
import { COUNTED_OUTAGE_MS, UptimeClock } from '../uptime-clock.ts';
import { LABEL_HEADER, type KafkaRecord, type Label } from './records.ts';

const READ_AHEAD_BYTES = 2 ** 20;
const HAS_APPEND_TIME = 1 << 3;
const NO_BYTES = Buffer.alloc(0);

function labelOf(headers: [Buffer | null, Buffer | null][]): Label | undefined {
  const text = headers.find(([key]) => key?.toString() === LABEL_HEADER)?.[1]?.toString();
  const label = text && tryParseJson(text);
  return isObject(label) ? label : undefined;
}

/** One partition's records, from an offset on. A `Fetcher` fills it a little ahead of its reader. */
export class Feed {
  readonly topic: string;
  readonly partition: number;
  /** The next offset to fetch. */
  position: number;
  /** The offset after the partition's last record, as last heard. */
  end: number;
  /** While the broker does not answer, nothing can be said of what it holds. */
  #isCutOff = false;
  /** The records before this offset were written before the feed was opened. */
  readonly #firstLive: number;
  readonly #clock = new UptimeClock(0);
  readonly #onRoom: () => void;
  readonly #records: KafkaRecord[] = [];
  #bytes = 0;
  #meanBytes = 1000;
  #last: Pick<KafkaRecord, 'receivedAt' | 'uptime'> | undefined;
  /** The uptime at which the feed was last known to be at the end, which no later record precedes. */
  #idleAt = 0;
  #wake: (() => void) | undefined;

  constructor(place: Pick<Feed, 'topic' | 'partition' | 'position' | 'end'>, onRoom: () => void) {
    ({ topic: this.topic, partition: this.partition, position: this.position, end: this.end } = place);
    this.#firstLive = place.end;
    this.#onRoom = onRoom;
  }

  get isFull(): boolean {
    return this.#bytes >= READ_AHEAD_BYTES;
  }

  get first(): KafkaRecord | undefined {
    return this.#records[0];
  }

  /** Everything before this offset has been taken. */
  get takenUpTo(): number {
    return this.first?.offset ?? this.position;
  }

  /** An estimate, since Kafka counts records and not bytes. */
  get bytesLeft(): number {
    return this.#bytes + Math.round(Math.max(0, this.end - this.position) * this.#meanBytes);
  }

  isCaughtUp(): boolean {
    return !this.#isCutOff && this.takenUpTo >= this.end;
  }

  now(): number {
    const now = this.#clock.now();
    if (this.isCaughtUp()) this.#idleAt = now;
    return now;
  }

  /** Receivers cannot write to a partition that cannot be read, so its uptime stops. */
  cutOff(): void {
    this.#isCutOff = true;
    this.#clock.refused();
  }

  /** Resolves when there is a record to take, the feed has caught up without one, or `signal` aborts. */
  async changed(signal: AbortSignal): Promise<void> {
    if (this.first || signal.aborted) return;
    const { promise, resolve } = Promise.withResolvers<void>();
    const wake = (this.#wake = () => resolve());
    signal.addEventListener('abort', wake);
    await promise;
    signal.removeEventListener('abort', wake);
  }

  /** The first record if there is one, and further ones up to `maxBytes`. */
  take(maxBytes: number): KafkaRecord[] {
    let [count, bytes] = [0, 0];
    for (const { value } of this.#records) {
      if (count > 0 && bytes + value.length > maxBytes) break;
      bytes += value.length;
      count++;
    }
    const wasFull = this.isFull;
    this.#bytes -= bytes;
    if (wasFull && !this.isFull) this.#onRoom();
    return this.#records.splice(0, count);
  }

  /** Takes a broker's answer, which may begin before `position`. */
  fill(batches: RecordsBatch[], end: number = this.end): void {
    const [wasCutOff, before] = [this.#isCutOff, this.position];
    for (const batch of batches) {
      const firstOffset = Number(batch.firstOffset);
      const records = batch.attributes & IS_CONTROL ? [] : batch.records;
      for (const { offsetDelta, timestampDelta, headers, value } of records) {
        if (firstOffset + offsetDelta < before) continue;
        const time = batch.attributes & HAS_APPEND_TIME ? batch.maxTimestamp : batch.firstTimestamp + timestampDelta;
        this.#records.push({
          offset: firstOffset + offsetDelta,
          ...this.#stamp(firstOffset + offsetDelta, Number(time)),
          label: labelOf(headers),
          value: value ?? NO_BYTES,
        });
        this.#bytes += value?.length ?? 0;
        this.#meanBytes += ((value?.length ?? 0) - this.#meanBytes) / 16;
      }
      this.position = Math.max(this.position, firstOffset + batch.lastOffsetDelta + 1);
    }
    [this.end, this.#isCutOff] = [end, false];
    this.#clock.accepted();
    if (wasCutOff || this.position > before) this.#wake?.();
  }

  /**
   * Kafka stores only wall time, so uptime follows the gaps between records. Any gap from before the feed was opened may
   * have been an outage, and is cut short, which can only lengthen a turn's wait. Later ones are held to this process's
   * own clock, so a step of the broker's has no effect.
   */
  #stamp(offset: number, receivedAt: number): Pick<KafkaRecord, 'receivedAt' | 'uptime'> {
    const last = this.#last ?? { receivedAt, uptime: 0 };
    let gap = Math.max(0, receivedAt - last.receivedAt);
    if (offset < this.#firstLive) this.#clock.advance((gap = Math.min(gap, COUNTED_OUTAGE_MS)));
    const uptime = Math.min(Math.max(last.uptime + gap, this.#idleAt), this.#clock.now());
    return (this.#last = { receivedAt, uptime });
  }
}
