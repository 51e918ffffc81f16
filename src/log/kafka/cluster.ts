import { Admin, Consumer, findErrorBy, type BaseOptions, type ClusterMetadata } from '@platformatic/kafka';
import type { KafkaConfig } from '../../config/sections/kafka.ts';
import { UserError } from '../../model/errors.ts';
import { causeOf, clientOptions, persist, type KafkaAccess } from './client.ts';

const TOPIC_RESOURCE = 2;
const NEW_TOPIC_PATIENCE_MS = 60_000;

export const LATEST = -1;
export const EARLIEST = -2;

/** Both have the same number of partitions, and a worker that exports takes the same number of each. */
export type Topics = Record<'telemetry' | 'results', string>;

/** What every client of one Kafka cluster needs to know of it. */
export class Cluster implements AsyncDisposable {
  readonly settings: KafkaConfig;
  readonly options: BaseOptions;
  readonly topics: Topics;
  /** Of the telemetry topic. Known after `prepare`. */
  partitions: number = 0;
  /** The most that one write may hold. */
  maxBytes: number;
  /** It joins no group and never waits for records, so its answers are prompt. */
  readonly #client: Consumer;
  readonly #admin: Admin;

  constructor({ kafka, directory }: KafkaAccess) {
    this.settings = kafka!;
    this.options = clientOptions(kafka!, directory);
    this.topics = { telemetry: kafka!.topic, results: `${kafka!.topic}.results` };
    this.maxBytes = kafka!.max_record_size;
    this.#client = new Consumer({ ...this.options, groupId: kafka!.topic });
    this.#admin = new Admin(this.options);
  }

  metadata(topics: string[], forceUpdate: boolean = false): Promise<ClusterMetadata> {
    return this.#client.metadata({ topics, forceUpdate });
  }

  /** By partition, the first offset at or after `time`, or -1 where there is none. Takes `LATEST` and `EARLIEST` too. */
  async offsets(topic: string, time: number, partition?: number): Promise<number[]> {
    const partitions = partition === undefined ? undefined : { [topic]: [partition] };
    const found = await this.#client.listOffsets({ topics: [topic], partitions, timestamp: BigInt(Math.floor(time)) });
    return found.get(topic)!.map(Number);
  }

  /** As `offsets`, and tried until `signal` aborts. */
  offsetsUntil(topic: string, time: number, signal: AbortSignal, partition?: number): Promise<number[]> {
    return persist('look up an offset', signal, () => this.offsets(topic, time, partition));
  }

  async offset(topic: string, partition: number, time: number, signal: AbortSignal): Promise<number> {
    return (await this.offsetsUntil(topic, time, signal, partition))[partition]!;
  }

  groupId(readerName: string): string {
    return `${this.settings.topic}.${readerName.replaceAll('/', '.')}`;
  }

  /** Where a reader would go on, by partition. A partition that it never read is absent. */
  async committedOffsets(readerName: string, topic: string): Promise<Map<number, number>> {
    const [group] = await this.#admin.listConsumerGroupOffsets({ groups: [this.groupId(readerName)] });
    const partitions = group?.topics.find(({ name }) => name === topic)?.partitions ?? [];
    return new Map(
      partitions.flatMap(({ partitionIndex, committedOffset: offset }) =>
        offset < 0n ? [] : [[partitionIndex, Number(offset)]],
      ),
    );
  }

  async hasMembers(readerName: string): Promise<boolean> {
    const groups = await this.#admin.describeGroups({ groups: [this.groupId(readerName)] });
    return groups.values().some(({ members }) => members.size > 0);
  }

  listTopics(): Promise<string[]> {
    return this.#admin.listTopics();
  }

  /** Checks the topics. Gives the missing ones, or with `creates`, makes them. */
  async prepare({ creates }: { creates: boolean }): Promise<string[]> {
    try {
      const names = Object.values(this.topics);
      const present = new Set(await this.listTopics());
      const missing = names.filter((name) => !present.has(name));
      if (creates) for (const name of missing) await this.#create(name);
      const usable = creates ? names : names.filter((name) => present.has(name));
      if (usable.length > 0) await Promise.all([this.#countPartitions(usable), this.#readSizeLimit(usable)]);
      return creates ? [] : missing;
    } catch (error) {
      if (error instanceof UserError) throw error;
      throw new UserError(
        'kafka_failed',
        `Cannot use Kafka at ${this.settings.brokers.join(', ')}: ${causeOf(error)}.`,
        'Check kafka.brokers, kafka.tls and kafka.sasl, and that the brokers advertise addresses that can be reached.',
      );
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([this.#client.close(), this.#admin.close()]);
  }

  async #create(name: string): Promise<void> {
    const { telemetry } = this.topics;
    if (name !== telemetry && this.partitions === 0) await this.#countPartitions([telemetry]);
    const partitions = this.partitions || this.settings.partitions;
    // One clock for a partition, whichever receiver wrote to it.
    const configs = [{ name: 'message.timestamp.type', value: 'LogAppendTime' }];
    await this.#admin.createTopics({ topics: [name], partitions, replicas: -1, configs }).catch((error) => {
      if (findErrorBy(error, 'apiId', 'TOPIC_ALREADY_EXISTS')) return;
      throw new UserError(
        'kafka_failed',
        `The topic ${name} does not exist, and cannot be created: ${causeOf(error)}.`,
        `Create it with ${partitions} partition(s).`,
      );
    });
  }

  async #countPartitions(names: string[]): Promise<void> {
    // A topic that has just been created takes a moment to reach every broker.
    const patience = AbortSignal.timeout(NEW_TOPIC_PATIENCE_MS);
    const { topics } = await persist('find the topics', patience, () => this.metadata(names, true));
    const alike = [...topics];
    this.partitions = alike[0]?.[1].partitionsCount ?? 0;
    if (alike.every(([, { partitionsCount }]) => partitionsCount === this.partitions)) return;
    const counts = alike.map(([name, { partitionsCount }]) => `${name} has ${partitionsCount}`).join(', ');
    throw new UserError(
      'kafka_failed',
      `These topics must have the same number of partitions: ${counts}.`,
      'To change the number, move to a new kafka.topic.',
    );
  }

  async #readSizeLimit(names: string[]): Promise<void> {
    const configurationKeys = ['max.message.bytes'];
    const resources = names.map(
      (resourceName) => ({ resourceType: TOPIC_RESOURCE, resourceName, configurationKeys }) as const,
    );
    // Not every service answers this, nor is every user allowed to ask.
    const described = await this.#admin.describeConfigs({ resources }).catch(() => []);
    const limits = described.flatMap(({ configs }) => configs.map(({ value }) => Number(value) || Infinity));
    this.maxBytes = Math.min(this.maxBytes, ...limits);
  }
}

/** For `doctor`. It creates nothing, and throws a UserError that names the fix. */
export async function probeKafka(access: KafkaAccess): Promise<string> {
  await using cluster = new Cluster(access);
  const missing = await cluster.prepare({ creates: false });
  for (const topic of Object.values(cluster.settings.otlp_topics)) {
    await cluster.metadata([topic]).catch((error) => {
      throw new UserError('kafka_failed', `Cannot read ${topic}: ${causeOf(error)}.`, 'Check kafka.otlp_topics.');
    });
  }
  return missing.length > 0
    ? `Kafka answers. \`serve\` will try to create ${missing.join(', ')}.`
    : `${cluster.topics.telemetry} has ${cluster.partitions} partition(s), and takes ${cluster.maxBytes} bytes at once.`;
}
