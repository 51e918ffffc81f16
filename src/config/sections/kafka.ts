import { z } from 'zod';
import { duration, entraKeys, flag, numeric, size } from '../scalars.ts';

const topicName = z.string().regex(/^[\w.-]{1,200}$/, { error: 'Expected letters, digits, ".", "_" and "-" only' });
const broker = z.string().regex(/^[^\s/]+:\d{1,5}$/, { error: 'Expected host:port, such as kafka:9092' });

const tlsFiles = z.strictObject({
  ca_file: z.string().optional().describe("The authority that signed the server's certificate, in PEM."),
  cert_file: z.string().optional().describe('A client certificate, in PEM.'),
  key_file: z.string().optional().describe('Its private key, in PEM.'),
});

const sasl = z.strictObject({
  mechanism: z.enum(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512']).default('PLAIN').describe('How to sign in.'),
  username: z.string().min(1).describe('For Event Hubs, `$ConnectionString`.'),
  password: z.string().min(1).describe('For Event Hubs, the connection string.'),
});

const otlpTopics = z.strictObject({
  traces: topicName.optional().describe('A topic of spans, such as `otlp_spans`.'),
  logs: topicName.optional().describe('A topic of log records, such as `otlp_logs`.'),
  metrics: topicName.optional().describe('A topic of metrics, such as `otlp_metrics`.'),
});

export const kafkaSchema = z
  .strictObject({
    brokers: z.array(broker).min(1).describe('Each broker, as `host:port`.'),
    role: z
      .enum(['both', 'receiver', 'worker'])
      .default('both')
      .describe('A receiver only writes to Kafka. A worker only scores and exports.'),
    topic: topicName.default('turnmark').describe('The topic of telemetry, and the prefix of other topics and groups.'),
    partitions: numeric(z.int().min(1).max(10_000))
      .prefault(12)
      .describe('The partitions of each new topic, which is the most workers that can share it.'),
    otlp_topics: otlpTopics.prefault({}).describe("Topics that the Collector's Kafka exporter writes as `otlp_proto`."),
    max_record_size: size
      .refine((bytes) => bytes >= 65_536, { error: 'Expected at least 64KiB' })
      .prefault('1MB')
      .describe("The largest record, unless the topic's `max.message.bytes` is lower."),
    compression: z
      .enum(['none', 'gzip', 'snappy', 'lz4', 'zstd'])
      .default('none')
      .describe('How records are compressed.'),
    session_timeout: duration.prefault('30s').describe('How long a silent worker keeps its partitions.'),
    tls: z
      .union([flag, tlsFiles])
      .optional()
      .describe('`true`, `false` or files. On by default with `sasl` or `auth`.'),
    sasl: sasl.optional().describe('Sign in with a password.'),
    ...entraKeys,
  })
  .refine((kafka) => !(kafka.sasl && kafka.auth), { path: ['auth'], error: 'Give `sasl` or `auth`, not both.' })
  .refine(
    ({ topic, otlp_topics }) => new Set([topic, ...Object.values(otlp_topics)]).size > Object.keys(otlp_topics).length,
    {
      path: ['otlp_topics'],
      error: 'Each signal needs a topic of its own, other than kafka.topic.',
    },
  );

export type KafkaConfig = z.output<typeof kafkaSchema>;
