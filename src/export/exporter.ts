import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ExporterConfig } from '../config/sections/exporters.ts';
import { UserError } from '../model/errors.ts';
import type { Backlog, Payload, TelemetryLog } from '../model/log.ts';
import { logger } from '../telemetry/logger.ts';
import { merge } from './batches.ts';
import { Courier } from './courier.ts';
import type { Destination, Parcel } from './destination.ts';
import { pump } from './pump.ts';
import { SetAside } from './set-aside.ts';
import { Tally } from './tally.ts';

const DRAIN_POLL_MS = 10;

export interface Exporter {
  name: string;
  /** `lastError` is null again once something has been delivered. */
  status(): { backlog: Backlog; lastError: string | null; lastDeliveredAt: number | null };
  /** Delivers what it can within graceMs, then stops; the rest stays in the log. */
  stop(graceMs: number): Promise<void>;
}

/** Each kind of exporter is registered here, and loaded only where it is configured. */
async function openDestination(config: ExporterConfig, isFirstRun = false): Promise<Destination> {
  switch (config.kind) {
    case 'otlp':
      return (await import('./otlp.ts')).otlpDestination(config);
    case 'app_insights':
      return (await import('./app-insights/destination.ts')).appInsightsDestination(config, isFirstRun);
  }
}

async function openFilter({ content }: ExporterConfig): Promise<(payload: Payload) => Payload> {
  if (content === 'keep') return (payload) => payload;
  const rules =
    content === 'drop' ? (await import('./content/drop.ts')).DROP : (await import('./content/redact.ts')).REDACT;
  const { rewrite } = await import('./content/rewrite.ts');
  return (payload) => rewrite(payload, rules);
}

/** Whether this is the first time that an exporter of this name runs on this data folder. */
async function markRun(dataDir: string, name: string): Promise<boolean> {
  const marker = join(dataDir, `.exporter-${name.replace('/', '-')}`);
  return writeFile(marker, '', { flag: 'wx', mode: 0o600 }).then(
    () => true,
    () => false,
  );
}

export async function startExporter(
  config: ExporterConfig,
  log: TelemetryLog,
  options: { dataDir: string },
): Promise<Exporter> {
  const { name } = config;
  const isFirstRun = !log.isShared && (await markRun(options.dataDir, name));
  const [destination, filter] = await Promise.all([openDestination(config, isFirstRun), openFilter(config)]);
  const tally = new Tally(name, new SetAside(options.dataDir, name, config.set_aside_size));
  const courier = new Courier(destination, tally);

  async function ship(payloads: Payload[], abort: AbortSignal): Promise<void> {
    const payload = merge(payloads);
    const { signal, items } = payload;
    if (items === 0) return;
    if (!destination.signals.includes(signal)) return tally.dropped({ reason: 'no_endpoint', items });
    let parcels: Parcel[];
    try {
      parcels = destination.pack(filter(payload));
    } catch (error) {
      logger.error({ exporter: name, error: (error as Error).name }, 'A batch could not be encoded.');
      if (payloads.length === 1)
        return tally.lost(signal, { reason: 'unencodable', items, otlp: payload.plain() }, abort);
      for (const single of payloads) await ship([single], abort);
      return;
    }
    const leftOut = parcels.reduce((rest, parcel) => rest - parcel.items, items);
    if (leftOut > 0) tally.dropped({ reason: 'nothing_to_send', items: leftOut });
    for (const parcel of parcels) await courier.deliver(parcel, abort);
  }

  const reader = log.read(
    {
      name: `export/${name}`,
      onFull: config.on_full,
      onDropped: (items) => tally.dropped({ reason: 'backlog_full', items }),
    },
    (cursor) => pump(cursor, config.concurrency, (batch, abort) => ship(batch.payloads, abort)),
  );

  return {
    name,
    status: () => ({ backlog: reader.backlog(), lastError: tally.lastError, lastDeliveredAt: tally.lastDeliveredAt }),
    async stop(graceMs) {
      const deadline = Date.now() + graceMs;
      while (reader.backlog().oldestAt !== null && Date.now() < deadline) await sleep(DRAIN_POLL_MS);
      await reader.stop();
    },
  };
}

/** Sends each signal's probe for real: an empty OTLP request, or one `turnmark.probe` metric to Application Insights. */
export async function probeExporter(config: ExporterConfig): Promise<void> {
  const destination = await openDestination(config);
  const abort = new AbortController().signal;
  for (const signal of config.kind === 'otlp' ? destination.signals : destination.signals.slice(0, 1)) {
    const reply = await destination.probe(signal, abort);
    if (reply.kind === 'accepted') continue;
    const isLacking = await destination.lacks?.(signal, reply, abort);
    throw new UserError(
      'exporter_failed',
      `Exporter ${config.name}: ${isLacking ? `the endpoint takes traces but no ${signal}.` : reply.problem}`,
      isLacking ? 'Replace endpoint with traces_endpoint, and a URL for each other signal it takes.' : reply.fix,
    );
  }
}
