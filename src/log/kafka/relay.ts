import { messageOf } from '../../model/errors.ts';
import { PayloadTooLargeError, type LogReader, type Payload, type Signal } from '../../model/log.ts';
import { checkedPayload } from '../../otlp/payload.ts';
import { warnOccasionally } from '../../telemetry/logger.ts';
import { counter } from '../../telemetry/metrics.ts';
import { persist } from './client.ts';
import { GroupReader, type Claim } from './group-reader.ts';
import type { KafkaLog } from './kafka-log.ts';

const READ_BYTES = 2 ** 20;

const relayedItems = counter(
  'kafka_relayed_items',
  'Spans, log records and metric points read from kafka.otlp_topics.',
  ['signal'],
);
const refusedRecords = counter('kafka_refused_records', 'Records in kafka.otlp_topics that could not be used.', [
  'reason',
]);

function refuse(topic: string, reason: 'malformed' | 'too_large', error: unknown): undefined {
  refusedRecords.inc({ reason });
  const fix = reason === 'malformed' ? " Check the topic's signal, and that its encoding is otlp_proto." : '';
  warnOccasionally(`kafka-refused-${topic}`, { topic, reason }, `Passing over a record. ${messageOf(error)}${fix}`);
}

/**
 * Moves what the Collector's Kafka exporter wrote into the log, as a receiver would. It cannot be scored where it
 * lies: a trace's spans and logs are in different topics, and perhaps in many partitions of each.
 */
export function startRelays(log: KafkaLog): LogReader[] {
  // A group for each, so that a topic that does not exist yet holds up no other.
  return Object.entries(log.cluster.settings.otlp_topics).map(
    ([signal, topic]) =>
      new GroupReader(log.cluster, { name: `relay/${signal}`, topic }, (claim) => relay(log, signal as Signal, claim)),
  );
}

async function relay(log: KafkaLog, signal: Signal, { topic, signal: abort, open }: Claim): Promise<void> {
  const cursor = await open(topic, ({ offset, value }) => {
    try {
      return { offset, payload: checkedPayload(signal, value) };
    } catch (error) {
      return refuse(topic, 'malformed', error);
    }
  });
  const append = (payload: Payload): Promise<void> =>
    log.append(payload).catch((error) => {
      if (!(error instanceof PayloadTooLargeError)) throw error;
      refuse(topic, 'too_large', error);
    });
  while (!abort.aborted) {
    const entries = await cursor.next(READ_BYTES);
    await Promise.all(entries.map(({ payload }) => persist('store telemetry', abort, () => append(payload))));
    for (const { payload } of entries) relayedItems.inc({ signal }, payload.items);
    if (entries.length > 0) cursor.commit(entries.at(-1)!.offset + 1);
  }
}
