import {
  PayloadTooLargeError,
  type Cursor,
  type LogReader,
  type Payload,
  type ReaderOptions,
  type TelemetryLog,
} from '../../model/log.ts';
import { logger, warnOccasionally } from '../../telemetry/logger.ts';
import { CrashGuard } from '../crash-guard.ts';
import { ignoreAbort, type KafkaAccess } from './client.ts';
import { Cluster } from './cluster.ts';
import { GroupReader } from './group-reader.ts';
import { divideAmong } from './partitioning.ts';
import { entryOf, recordOf, storedSize, type KafkaRecord } from './records.ts';
import { Writer } from './writer.ts';

/** Bytes that no receiver has checked are never decoded. */
function checkedEntryOf(record: KafkaRecord): ReturnType<typeof entryOf> {
  if (!record.label)
    warnOccasionally(
      'kafka-foreign',
      {},
      'Passing over records that Turnmark did not write; name their topic in kafka.otlp_topics',
    );
  return entryOf(record);
}

/**
 * The log of many machines. Each reader is a consumer group, and starts at the oldest record when it is new, since
 * receivers may have acknowledged telemetry before any worker ran. The topics' retention bounds the backlog.
 */
export class KafkaLog implements TelemetryLog {
  readonly isShared: boolean = true;
  readonly cluster: Cluster;
  readonly #writer: Writer;
  readonly #guard: CrashGuard;

  private constructor(cluster: Cluster, dataDir: string) {
    this.#guard = new CrashGuard(dataDir);
    this.cluster = cluster;
    this.#writer = new Writer(cluster);
  }

  static async open(access: KafkaAccess & { data_dir: string }): Promise<KafkaLog> {
    await using opened = new AsyncDisposableStack();
    const cluster = opened.use(new Cluster(access));
    await cluster.prepare({ creates: true });
    opened.move();
    return new KafkaLog(cluster, access.data_dir);
  }

  async append(payload: Payload): Promise<void> {
    const { topics, partitions, maxBytes } = this.cluster;
    const { fitting = [], oversize } = Object.groupBy(divideAmong(payload, partitions, maxBytes), ([, { bytes }]) =>
      storedSize(bytes) <= maxBytes ? 'fitting' : 'oversize',
    );
    const topic = payload.origin === 'app' ? topics.telemetry : topics.results;
    await Promise.all(fitting.map(([partition, part]) => this.#writer.write(topic, partition, [recordOf(part)])));
    if (!oversize) return;
    // Results come from the store's outbox, where one that can never be written would hold up the rest.
    if (payload.origin === 'result')
      return logger.error('A result is larger than kafka.max_record_size, and is not exported');
    throw new PayloadTooLargeError(
      `${oversize.length} record(s) are each larger than the ${maxBytes} bytes that Kafka takes at once, even gzipped. ` +
        "The rest of the request is stored. Raise kafka.max_record_size and the topics' max.message.bytes.",
    );
  }

  /** Telemetry and results come through cursors of their own. */
  read(options: ReaderOptions, consume: (cursor: Cursor) => Promise<void>): LogReader {
    const { name, commitsForReplay, skipsResults, ready } = options;
    const { telemetry, results } = this.cluster.topics;
    const topics = skipsResults ? [telemetry] : [telemetry, results];
    return new GroupReader(this.cluster, { name, topic: telemetry, commitsForReplay, ready }, (claim) => {
      return Promise.all(
        topics.map((topic) =>
          claim
            .open(topic, checkedEntryOf)
            .then((cursor) => consume(this.#guard.watch(cursor, options)), ignoreAbort(claim.signal)),
        ),
      );
    });
  }

  async close(): Promise<void> {
    this.#guard[Symbol.dispose]();
    await Promise.all([this.#writer.close(), this.cluster[Symbol.asyncDispose]()]);
  }
}
