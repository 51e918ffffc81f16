import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';
import { exportersSchema } from '../../src/config/sections/exporters.ts';
import { Mapper } from '../../src/export/app-insights/mapper.ts';
import { startExporter } from '../../src/export/exporter.ts';
import { jsonToProtobuf } from '../../src/otlp/from-json.ts';
import { checkedPayload } from '../../src/otlp/payload.ts';
import { SqliteLog } from '../../src/log/sqlite/sqlite-log.ts';
import { logger } from '../../src/telemetry/logger.ts';
import { registry } from '../../src/telemetry/metrics.ts';
import { tempDir } from '../support/cli.ts';
import { loadCaptures } from '../support/captures.ts';
import { encodeSpans, keyValues, newTraceId, readRecords, REFERENCE_TYPES, type Signal } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { INSTRUMENTATION_KEY, startAppInsights, startOtlpSink } from '../support/sinks.ts';

logger.level = 'silent';

export type Kind = 'otlp' | 'app_insights';
let exporters = 0;

export function configFor(kind: Kind, settings: object) {
  // Counters are shared by the process, so each exporter has a name of its own.
  return exportersSchema.parse({ [`${kind}/t${exporters++}`]: settings })[0];
}

export async function sinkFor(kind: Kind, options = {}) {
  const sink: any = await (kind === 'otlp' ? startOtlpSink(options) : startAppInsights(options));
  onTestFinished(() => sink.close());
  return Object.assign(sink, {
    settings: kind === 'otlp' ? { endpoint: sink.url } : { connection_string: sink.connectionString },
    names: (): string[] => (sink.spans ?? sink.rows('dependencies')).map((span: any) => span.name).toSorted(),
  });
}

/** One exporter's values of a counter, by its other label. */
export async function countsOf(exporter: string, name: string) {
  const { values } = await registry.getSingleMetric(`turnmark_export_${name}_total`)!.get();
  const own = values.filter(({ labels }) => labels.exporter === exporter);
  return Object.fromEntries(
    own.map(({ labels, value }) => [labels.reason ?? labels.signal ?? labels.kind ?? 'all', value]),
  );
}

/** A real log on disk, one exporter, and its stand-in destination. */
export async function startRig(kind: Kind, settings: object | ((sink: any) => object) = {}, sinkOptions = {}) {
  const sink = await sinkFor(kind, sinkOptions);
  const dataDir = tempDir();
  const config = configFor(kind, typeof settings === 'function' ? settings(sink) : { ...sink.settings, ...settings });
  const open = async (changes = {}) => {
    const log = new SqliteLog(dataDir, { maxBacklogBytes: 2 ** 30 });
    return { log, exporter: await startExporter({ ...config, ...changes }, log, { dataDir }) };
  };
  const close = async () => {
    await rig.exporter.stop(0);
    await rig.log.close();
  };
  const folder = join(dataDir, 'set-aside', config.name.replace('/', '-'));
  const rig = {
    ...(await open()),
    sink,
    config,
    dataDir,
    folder,
    sentBytes: 0,
    send(signal: Signal, bytes: Buffer, { gzip = false } = {}) {
      const payload = checkedPayload(signal, bytes, gzip ? gzipSync(bytes) : undefined);
      rig.sentBytes += payload.bytes.length;
      return rig.log.append(payload);
    },
    sendSpans: (...names: string[]) => rig.send('traces', spansNamed(names)),
    drained: () => until(() => rig.exporter.status().backlog.oldestAt === null),
    async restart(changes = {}) {
      await close();
      Object.assign(rig, await open(changes));
    },
    counts: (name: string) => countsOf(config.name, name),
    setAside: () =>
      (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) =>
        readRecords(name.split('.').at(-2) as Signal, readFileSync(join(folder, name))),
      ),
  };
  onTestFinished(close);
  return rig;
}

export const spansNamed = (names: string[], fields = {}) =>
  encodeSpans(names.map((name) => ({ traceId: newTraceId(), name, ...fields })));

export const numbered = (count: number, prefix = 'span') =>
  Array.from({ length: count }, (_, index) => `${prefix}-${String(index).padStart(4, '0')}`);

export function encodeMetric(metric: object) {
  const resource = { attributes: keyValues({ 'service.name': 'test-app' }) };
  const request = { resourceMetrics: [{ resource, scopeMetrics: [{ metrics: [{ name: 'm', ...metric }] }] }] };
  return Buffer.from(REFERENCE_TYPES.metrics.encode(REFERENCE_TYPES.metrics.fromObject(request)).finish());
}

export const capturedRequests = () =>
  loadCaptures()
    .flatMap(({ bodies }) => bodies)
    .map(({ signal, isJson, bytes }) => ({ signal, bytes: isJson ? jsonToProtobuf(signal, bytes.toString()) : bytes }));

/** The envelopes of a request's records, without the descriptions of its resources. */
export const envelopesOf = (signal: Signal, request: Buffer): any[] =>
  new Mapper(INSTRUMENTATION_KEY)
    .map(signal, request)
    .filter(({ record }) => record >= 0)
    .map(({ bytes, start, end }) => JSON.parse(bytes.toString('utf8', start, end)));

const stringsIn = (value: any): string[] =>
  typeof value === 'string'
    ? [value]
    : typeof value === 'object' && value
      ? Object.values(value).flatMap(stringsIn)
      : [];

/** Pairs of words from what was said, which are found however the text was quoted or escaped. */
export function scriptedPhrases() {
  const said = loadCaptures()
    .flatMap(({ expected }) => expected.turns)
    .flatMap((turn) =>
      stringsIn([
        turn.system,
        turn.query,
        turn.response,
        turn.context,
        turn.tool_calls?.map((call: any) => [call.arguments, call.result]),
      ]),
    );
  return [...new Set(said.flatMap((text) => text.match(/\p{L}{3,} \p{L}{3,}|\p{Script=Han}{2,}/gu) ?? []))];
}
