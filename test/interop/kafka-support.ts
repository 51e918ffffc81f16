import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFailed, onTestFinished } from 'vitest';
import { startBroker, type Broker, type Secure } from '../../scripts/kafka/broker.ts';
import { startPostgres, type Postgres } from '../../scripts/postgres/server.ts';
import { kafkaSchema } from '../../src/config/sections/kafka.ts';
import { KafkaLog } from '../../src/log/kafka/kafka-log.ts';
import { partitionOf } from '../../src/log/kafka/partitioning.ts';
import { tempDir } from '../support/cli.ts';
import { encodeSpans, newTraceId } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { startOtlpSink } from '../support/sinks.ts';
import { storeSection } from '../support/stores.ts';

export const PARTITIONS = 6;

let postgres: Postgres;

/** The `store` section for an empty store. */
export const newStore = () => storeSection(postgres.url);

/** The limit is there to end a broken test. */
export const eventually = <Value>(read: () => Value | Promise<Value>) => until(read, 240_000);

export function traceIn(partition: number) {
  for (;;) {
    const traceId = newTraceId();
    if (partitionOf(traceId, PARTITIONS) === partition) return traceId;
  }
}

export const openLog = (kafka: object) =>
  KafkaLog.open({ kafka: kafkaSchema.parse(kafka), directory: '.', data_dir: tempDir() });

/** One broker and one PostgreSQL for the test file, in which each test has topics and a schema of its own. */
export function useBroker(secure?: () => Secure) {
  let broker: Broker;
  beforeAll(async () => void ([broker, postgres] = await Promise.all([startBroker(secure?.()), startPostgres()])));
  afterAll(() => Promise.all([broker.remove(), postgres.remove()]));
  const settings = (more = {}) => ({
    brokers: [broker.address],
    topic: `t-${randomUUID().slice(0, 8)}`,
    partitions: PARTITIONS,
    session_timeout: '6s',
    ...more,
  });
  return { broker: () => broker, postgres: () => postgres, settings };
}

/** A receiver, a destination, and the means to start workers, all from one config. */
export async function startGateway(kafka: object, config: Record<string, any> = {}) {
  const sink = await startOtlpSink();
  onTestFinished(() => sink.close());
  const shared = {
    exporters: { otlp: { endpoint: sink.url } },
    results: { shapes: ['event'] },
    store: newStore(),
    ...config,
  };
  async function start(role: string, dir?: string, changes = {}) {
    const started = await startSidecar({ config: { ...shared, ...changes, kafka: { ...kafka, role } }, dir });
    onTestFailed(() => console.error(`The log of a ${role}:\n${started.output.stderr}`));
    return started;
  }
  const receiver = await start('receiver');
  const events = () => sink.logs.filter(({ attributes }) => attributes['turnmark.result.id']);
  return {
    sink,
    receiver,
    config: shared,
    worker: (dir?: string, changes = {}) => start('worker', dir, changes),
    /** Retries as an OTLP client would, until the spans are acknowledged. */
    async send(spans: any[]) {
      const body = encodeSpans(spans);
      for (let status; (status = (await receiver.post('traces', body)).status) !== 200; await sleep(200))
        expect(status).toBe(503);
    },
    /** One for each result id. Fails if an id has arrived with two different records. */
    results({ mayBeScoredAgain = '' } = {}) {
      return [...Map.groupBy(events(), ({ attributes }) => attributes['turnmark.result.id']).values()].map(
        ([first, ...copies]) => {
          const name = first.attributes['gen_ai.evaluation.name'];
          if (name !== mayBeScoredAgain) for (const copy of copies) expect(copy).toEqual(first);
          return {
            traceId: first.traceId,
            name,
            score: first.attributes['gen_ai.evaluation.score.value'],
          };
        },
      );
    },
  };
}

/** Waits until these workers have all the partitions between them, in equal parts. */
export async function balanced(...workers: { metric(name: string): Promise<number> }[]) {
  await eventually(async () => {
    const counts = await Promise.all(workers.map((worker) => worker.metric('turnmark_kafka_partitions')));
    return counts.every((count) => count === PARTITIONS / workers.length);
  });
}
