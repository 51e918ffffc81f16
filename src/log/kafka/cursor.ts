import type { Backlog, Cursor } from '../../model/log.ts';
import type { Feed } from './feed.ts';
import type { KafkaRecord } from './records.ts';

/** One reader's place in one partition. Records that `decode` gives nothing for are passed over. */
export class KafkaCursor<Entry> implements Cursor<Entry> {
  readonly partition: string;
  readonly signal: AbortSignal;
  readonly feed: Feed;
  readonly #decode: (record: KafkaRecord) => Entry | undefined;
  /** What each call of `next` gave, for as long as some of it is unfinished. */
  readonly #unfinished: { end: number; firstAt: number; bytes: number }[] = [];
  #committed: number;
  #latestAt = 0;

  constructor(feed: Feed, signal: AbortSignal, decode: (record: KafkaRecord) => Entry | undefined) {
    this.partition = `${feed.topic}:${feed.partition}`;
    this.feed = feed;
    this.signal = signal;
    this.#decode = decode;
    this.#committed = feed.position;
  }

  /** Where the next owner would start. */
  get place(): number {
    return this.#unfinished.length > 0 ? this.#committed : this.feed.takenUpTo;
  }

  now(): number {
    return this.feed.now();
  }

  async next(maxBytes: number): Promise<Entry[]> {
    await this.feed.changed(this.signal);
    if (this.signal.aborted) return [];
    const entries: Entry[] = [];
    const read = { end: 0, firstAt: 0, bytes: 0 };
    this.#committed = this.place;
    for (const record of this.feed.take(maxBytes)) {
      const entry = this.#decode(record);
      this.#latestAt = record.receivedAt;
      if (entry === undefined) continue;
      entries.push(entry);
      read.end = record.offset + 1;
      read.firstAt ||= record.receivedAt;
      read.bytes += record.value.length;
    }
    if (entries.length > 0) this.#unfinished.push(read);
    return entries;
  }

  isCaughtUp(): boolean {
    return this.feed.isCaughtUp();
  }

  commit(offset: number): void {
    this.#committed = Math.max(this.#committed, offset);
    const firstOpen = this.#unfinished.findIndex(({ end }) => end > offset);
    this.#unfinished.splice(0, firstOpen < 0 ? Infinity : firstOpen);
  }

  /** With `unreadOnly`, what has been read counts as done. */
  backlog(unreadOnly: boolean): Backlog {
    const read = unreadOnly ? [] : this.#unfinished;
    const bytes = read.reduce((sum, each) => sum + each.bytes, this.feed.bytesLeft);
    const oldestAt = read[0]?.firstAt ?? this.feed.first?.receivedAt ?? (this.#latestAt || Date.now());
    return { bytes, oldestAt: bytes > 0 ? oldestAt : null };
  }
}
