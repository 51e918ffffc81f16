import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Backlog, LogReader, ReaderOptions } from '../../model/log.ts';
import { BackgroundTask } from '../../net/background.ts';
import { logger } from '../../telemetry/logger.ts';
import { ignoreAbort, warnOfKafka } from './client.ts';
import { EARLIEST, LATEST, type Cluster } from './cluster.ts';
import { KafkaCursor } from './cursor.ts';
import { Fetcher } from './fetcher.ts';
import { Membership } from './membership.ts';
import type { KafkaRecord } from './records.ts';

const SAVE_PLACES_EVERY_MS = 500;
/** Kafka forgets a place that is not saved for a week, in a topic that the group does not subscribe to. */
const SAVE_AGAIN_AFTER_MS = 3_600_000;
const LAST_SAVE_MS = 1500;
const REMEMBERED_ENDS = 2000;

/** A partition of the group's topic, for as long as this process has it. */
export interface Claim {
  topic: string;
  partition: number;
  /** Aborts when the partition is taken away or the reader is stopped. */
  signal: AbortSignal;
  /** A cursor in the partition of the same number in `topic`, at the group's place or else at its oldest record. */
  open: <Entry>(topic: string, decode: (record: KafkaRecord) => Entry | undefined) => Promise<KafkaCursor<Entry>>;
}

interface Held {
  controller: AbortController;
  /** With the place that was last saved for each. */
  cursors: Map<KafkaCursor<unknown>, { offset: number; at: number }>;
}

interface GroupOptions extends Pick<ReaderOptions, 'name' | 'commitsForReplay' | 'ready'> {
  topic: string;
}

/** Serves the partitions that a consumer group gives to this process, and saves its cursors' places. */
export class GroupReader implements LogReader {
  readonly #fetcher: Fetcher;
  readonly #cluster: Cluster;
  readonly #options: GroupOptions;
  readonly #serve: (claim: Claim) => Promise<unknown>;
  readonly #membership: Membership;
  readonly #held = new Map<number, Held>();
  /** The last claim on each partition, which must have ended before the next begins. */
  readonly #served = new Map<number, Promise<unknown>>();
  readonly #saves = new BackgroundTask({ everyMs: SAVE_PLACES_EVERY_MS }, () => this.#savePlaces());
  #isStopping = false;
  #finishedUntil = 0;
  /** The topic's end offsets at some recent times, oldest first, which the group has yet to commit. */
  readonly #ends: { at: number; offsets: number[] }[] = [];
  #isLooking = false;

  /** `serve` runs until its claim's signal aborts, and may then reject. */
  constructor(cluster: Cluster, options: GroupOptions, serve: (claim: Claim) => Promise<unknown>) {
    this.#cluster = cluster;
    this.#options = options;
    this.#serve = serve;
    this.#fetcher = new Fetcher(cluster);
    const group = { groupId: cluster.groupId(options.name), topic: options.topic, ready: options.ready };
    this.#membership = new Membership(cluster, group, (all) => this.#follow(all));
  }

  backlog(): Backlog {
    const backlogs = [...this.#held.values()].flatMap(({ cursors }) =>
      [...cursors.keys()].map((cursor) => cursor.backlog(this.#options.commitsForReplay ?? false)),
    );
    const times = backlogs.flatMap(({ oldestAt }) => oldestAt ?? []);
    return {
      bytes: backlogs.reduce((sum, { bytes }) => sum + bytes, 0),
      oldestAt: times.length > 0 ? Math.min(...times) : null,
    };
  }

  get partitionCount(): number {
    return this.#held.size;
  }

  finishedUntil(): number {
    if (!this.#isLooking) void this.#lookAtGroup();
    return this.#finishedUntil;
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    const savesStopped = this.#saves.stop();
    for (const { controller } of this.#held.values()) controller.abort();
    await Promise.all(this.#served.values());
    const saved = savesStopped.then(() => this.#savePlaces());
    await Promise.race([saved, sleep(LAST_SAVE_MS, undefined, { ref: false })]);
    await Promise.all([this.#membership.leave(), this.#fetcher.close()]);
  }

  async #lookAtGroup(): Promise<void> {
    const { name, topic } = this.#options;
    this.#isLooking = true;
    try {
      if (this.#ends.length < REMEMBERED_ENDS)
        this.#ends.push({ at: Date.now(), offsets: await this.#cluster.offsets(topic, LATEST) });
      const committed = await this.#cluster.committedOffsets(name, topic);
      while (this.#ends[0]?.offsets.every((end, partition) => (committed.get(partition) ?? 0) >= end))
        this.#finishedUntil = this.#ends.shift()!.at;
    } catch (error) {
      if (!this.#isStopping) warnOfKafka('look up an offset', error);
    }
    this.#isLooking = false;
  }

  #follow(assigned: number[]): void {
    const lost = [...this.#held.keys()].filter((partition) => !assigned.includes(partition));
    const gained = this.#isStopping ? [] : assigned.filter((partition) => !this.#held.has(partition));
    for (const partition of lost) {
      this.#held.get(partition)!.controller.abort();
      this.#held.delete(partition);
    }
    for (const partition of gained) {
      const held: Held = { controller: new AbortController(), cursors: new Map() };
      this.#held.set(partition, held);
      this.#served.set(
        partition,
        Promise.resolve(this.#served.get(partition)).then(() => this.#hold(partition, held)),
      );
    }
    if (lost.length + gained.length > 0 && !this.#isStopping)
      logger.info({ reader: this.#options.name, partitions: [...this.#held.keys()] }, 'Partitions assigned');
  }

  async #hold(partition: number, { controller: { signal }, cursors }: Held): Promise<void> {
    using feeds = new DisposableStack();
    setMaxListeners(0, signal);
    const open: Claim['open'] = async (topic, decode) => {
      const saved = (await this.#membership.committed(topic, [partition], signal))[partition]!;
      const start = saved >= 0 ? saved : await this.#cluster.offset(topic, partition, EARLIEST, signal);
      const end = await this.#cluster.offset(topic, partition, LATEST, signal);
      signal.throwIfAborted();
      const cursor = new KafkaCursor(feeds.use(this.#fetcher.open(topic, partition, start, end)), signal, decode);
      cursors.set(cursor, { offset: saved, at: 0 });
      return cursor;
    };
    await this.#serve({ topic: this.#options.topic, partition, signal, open }).catch(ignoreAbort(signal));
  }

  async #savePlaces(): Promise<void> {
    const now = Date.now();
    const moved = [...this.#held.values()]
      .flatMap(({ cursors }) => [...cursors])
      .filter(([cursor, saved]) => cursor.place !== saved.offset || now - saved.at > SAVE_AGAIN_AFTER_MS)
      .map(([{ feed, place }, saved]) => ({
        place: { topic: feed.topic, partition: feed.partition, offset: place },
        saved,
      }));
    if (moved.length === 0) return;
    const isSaved = await this.#membership.commit(moved.map(({ place }) => place));
    if (isSaved) for (const { place, saved } of moved) Object.assign(saved, { offset: place.offset, at: now });
  }
}
