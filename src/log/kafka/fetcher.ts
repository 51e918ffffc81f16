import { setTimeout as sleep } from 'node:timers/promises';
import { Consumer, findErrorBy, type ClusterMetadata } from '@platformatic/kafka';
import { BackgroundTask } from '../../net/background.ts';
import { backoffMs } from '../../net/retry.ts';
import { logger } from '../../telemetry/logger.ts';
import { counter } from '../../telemetry/metrics.ts';
import { BACKOFF, warnOfKafka } from './client.ts';
import { EARLIEST, LATEST, type Cluster } from './cluster.ts';
import { Feed } from './feed.ts';
import type { KafkaRecord } from './records.ts';

const IDLE_WAIT_MS = 250;
/** A full feed is left out of a fetch, so that fetch must not keep it waiting once it has room again. */
const BUSY_WAIT_MS = 20;
const REFRESH_ENDS_MS = 5000;

const expiredRecords = counter(
  'kafka_expired_records',
  "Records that a topic's retention removed before they were read.",
);

/**
 * Fills many feeds through one connection to each broker. The client's own stream is not used, since it cannot hold
 * back one partition while the others go on. A partition may have one feed at a time.
 */
export class Fetcher {
  readonly #cluster: Cluster;
  readonly #client: Consumer;
  readonly #feeds = new Set<Feed>();
  readonly #busyBrokers = new Set<number>();
  readonly #refreshing = new BackgroundTask({ everyMs: REFRESH_ENDS_MS }, () => this.#refreshEnds());
  #isDispatching = false;
  #hasFailed = false;
  #failuresInARow = 0;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.#client = new Consumer({ ...cluster.options, groupId: cluster.settings.topic, retries: 0 });
  }

  /** The feed is filled until it is disposed of. */
  open(topic: string, partition: number, position: number, end: number): Feed & Disposable {
    const feed = new Feed({ topic, partition, position, end }, () => void this.#dispatch());
    this.#client.topics.track(topic);
    this.#feeds.add(feed);
    void this.#dispatch();
    return Object.assign(feed, { [Symbol.dispose]: () => void this.#feeds.delete(feed) });
  }

  /** The records from one offset up to another. Rejects when `signal` aborts. */
  async *range(
    topic: string,
    partition: number,
    from: number,
    to: number,
    signal: AbortSignal,
  ): AsyncGenerator<KafkaRecord> {
    if (from >= to) return;
    using feed = this.open(topic, partition, from, to);
    while (feed.takenUpTo < to) {
      await feed.changed(signal);
      signal.throwIfAborted();
      for (const record of feed.take(Infinity)) if (record.offset < to) yield record;
    }
  }

  close(): Promise<void> {
    void this.#refreshing.stop();
    this.#feeds.clear();
    return this.#client.close();
  }

  async #dispatch(): Promise<void> {
    if (this.#isDispatching || this.#feeds.size === 0) return;
    this.#isDispatching = true;
    const isStale = this.#hasFailed;
    this.#hasFailed = false;
    const metadata = await this.#cluster
      .metadata(this.#client.topics.current, isStale)
      .catch((error) => this.#pause([...this.#feeds], error));
    this.#isDispatching = false;
    const leaderOf = ({ topic, partition }: Feed): number | undefined =>
      metadata?.topics.get(topic)?.partitions[partition]?.leader;
    const byLeader = Map.groupBy(this.#feeds, leaderOf);
    for (const [leader, feeds] of byLeader) {
      // A feed of a new topic may have been opened meanwhile.
      if (leader === undefined) setTimeout(() => void this.#dispatch(), BUSY_WAIT_MS);
      else if (!this.#busyBrokers.has(leader) && feeds.some((feed) => !feed.isFull))
        void this.#poll(leader, feeds, metadata!);
    }
  }

  async #poll(broker: number, all: Feed[], metadata: ClusterMetadata): Promise<void> {
    this.#busyBrokers.add(broker);
    const feeds = all.filter((feed) => !feed.isFull);
    const byTopic = Map.groupBy(feeds, ({ topic }) => metadata.topics.get(topic)!.id);
    const partitionMaxBytes = Math.max(2 ** 20, this.#cluster.maxBytes);
    const topics = [...byTopic].map(([topicId, ofTopic]) => ({
      topicId,
      partitions: ofTopic.map(({ partition, position }) => {
        return {
          partition,
          fetchOffset: BigInt(position),
          partitionMaxBytes,
          currentLeaderEpoch: -1,
          lastFetchedEpoch: -1,
        };
      }),
    }));
    try {
      const maxWaitTime = feeds.length < all.length ? BUSY_WAIT_MS : IDLE_WAIT_MS;
      const { responses } = await this.#client.fetch({
        node: broker,
        topics,
        maxWaitTime,
        maxBytes: 16 * partitionMaxBytes,
      });
      this.#failuresInARow = 0;
      for (const [topicId, ofTopic] of byTopic) {
        const answers = responses.filter((topic) => topic.topicId === topicId).flatMap(({ partitions }) => partitions);
        const byPartition = new Map(answers.map((answer) => [answer.partitionIndex, answer]));
        for (const feed of ofTopic) {
          // The broker leaves out a partition in which nothing has changed.
          const answer = byPartition.get(feed.partition);
          feed.fill(
            answer?.records ?? [],
            answer && Number(answer.lastStableOffset < 0n ? answer.highWatermark : answer.lastStableOffset),
          );
        }
      }
    } catch (error) {
      const isOutOfRange = findErrorBy(error as Error, 'apiId', 'OFFSET_OUT_OF_RANGE');
      if (isOutOfRange) await Promise.allSettled(feeds.map((feed) => this.#moveIntoRange(feed)));
      await this.#pause(feeds, error);
    }
    this.#busyBrokers.delete(broker);
    void this.#dispatch();
  }

  async #pause(feeds: Feed[], error: unknown): Promise<undefined> {
    if (this.#feeds.size === 0) return;
    warnOfKafka('read', error);
    for (const feed of feeds) feed.cutOff();
    this.#hasFailed = true;
    await sleep(backoffMs(this.#failuresInARow++, BACKOFF));
  }

  async #moveIntoRange(feed: Feed): Promise<void> {
    const { topic, partition, position } = feed;
    const offset = async (time: number): Promise<number> =>
      (await this.#cluster.offsets(topic, time, partition))[partition]!;
    const [earliest, latest] = await Promise.all([offset(EARLIEST), offset(LATEST)]);
    if (position >= earliest && position <= latest) return;
    expiredRecords.inc(Math.max(0, earliest - position));
    logger.error(
      { topic, partition, position, earliest, latest },
      'Kafka no longer has records that were yet to be read',
    );
    feed.position = position < earliest ? earliest : latest;
  }

  /** A full feed hears nothing from fetches, and its backlog would seem to stand still. */
  async #refreshEnds(): Promise<void> {
    for (const [topic, feeds] of Map.groupBy(
      this.#feeds.values().filter((feed) => feed.isFull),
      (feed) => feed.topic,
    )) {
      const ends = await this.#cluster.offsets(topic, LATEST).catch(() => []);
      for (const feed of feeds) feed.end = Math.max(feed.end, ends[feed.partition] ?? 0);
    }
  }
}
