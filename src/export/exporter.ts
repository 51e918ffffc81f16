import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ExporterConfig } from '../config/sections/exporters.ts';
import { UserError } from '../model/errors.ts';
import type { Backlog, Payload, TelemetryLog } from '../model/log.ts';
import { logger } from '../telemetry/logger.ts';
import { merge } from './batches.ts';
import { RetrySender } from './retry-sender.ts';
import { loadDestination } from './destination.ts';
import { FORGOTTEN, leaveMemory, takeMemory } from './memory-file.ts';
import { onlyResults } from './only-results.ts';
import { consumeQueue } from './queue-consumer.ts';
import { SetAside } from './set-aside.ts';
import { DeliveryStats } from './delivery-stats.ts';

const DRAIN_POLL_MS = 10;

export interface Exporter {
  name: string;
  /** `lastError` is null again once something has been delivered. */
  status(): { backlog: Backlog; lastError: string | null; lastDeliveredAt: number | null };
  /** Delivers what it can within graceMs, then stops; the rest stays in the log. */
  stop(graceMs: number): Promise<void>;
}

async function openFilter(
  { content, hash_key }: ExporterConfig,
  dataDir: string,
): Promise<(payload: Payload) => Payload> {
  if (content === 'keep') return (payload) => payload;
  const { openPseudonyms } = await import('./content/pseudonyms.ts');
  const rulesOf =
    content === 'drop'
      ? (await import('./content/drop.ts')).dropRules
      : (await import('./content/redact.ts')).redactRules;
  const rules = rulesOf(await openPseudonyms(hash_key, dataDir));
  const { rewrite } = await import('./content/rewrite.ts');
  return (payload) => rewrite(payload, rules);
}

/** Undefined for an entry that was damaged on disk. */
function plainOrNothing(payload: Payload): Buffer | undefined {
  try {
    return payload.plain();
  } catch {
    return undefined;
  }
}

export async function startExporter(
  config: ExporterConfig,
  log: Pick<TelemetryLog, 'isShared' | 'read'>,
  options: { dataDir: string },
): Promise<Exporter> {
  const { name } = config;
  const memoryFile = join(options.dataDir, `.exporter-${name.replace('/', '-')}`);
  // With a shared log, another process may have exported since this one stopped, so the saved state is out of date.
  const memory = log.isShared ? FORGOTTEN : await takeMemory(memoryFile);
  const [destination, filter] = await Promise.all([
    loadDestination(config, memory),
    openFilter(config, options.dataDir),
  ]);
  const stats = new DeliveryStats(name, new SetAside(options.dataDir, name, config.set_aside_size));
  const sender = new RetrySender(destination, stats);

  async function deliver(payload: Payload, abort: AbortSignal): Promise<void> {
    const { signal, items } = payload;
    if (items === 0) return;
    if (!destination.signals.includes(signal)) return stats.dropped({ reason: 'no_endpoint', items });
    const requests = destination.pack(filter(payload));
    const leftOut = requests.reduce((rest, request) => rest - request.items, items);
    if (leftOut > 0) stats.dropped({ reason: 'nothing_to_send', items: leftOut });
    for (const request of requests) await sender.deliver(request, abort);
  }

  /**
   * An entry stays in the log until this resolves. So it must catch every fault, or each restart would crash on the
   * entry.
   */
  async function exportBatch(payloads: Payload[], abort: AbortSignal): Promise<void> {
    try {
      return await deliver(merge(config.send === 'results' ? payloads.map(onlyResults) : payloads), abort);
    } catch (error) {
      abort.throwIfAborted();
      logger.error({ exporter: name, error: (error as Error).name }, 'A batch could not be encoded.');
    }
    for (const single of payloads) {
      const otlp = plainOrNothing(single);
      if (otlp && payloads.length > 1) await exportBatch([single], abort);
      else await stats.lost(single.signal, { reason: 'unencodable', items: single.items, otlp }, abort);
    }
  }

  const reader = log.read(
    {
      name: `export/${name}`,
      onFull: config.on_full,
      onDropped: (items) => stats.dropped({ reason: 'backlog_full', items }),
      onSetAside: (payload, abort) =>
        stats.lost(payload.signal, { reason: 'crashed', items: payload.items, otlp: plainOrNothing(payload) }, abort),
    },
    (cursor) => consumeQueue(cursor, config.concurrency, (batch, abort) => exportBatch(batch.payloads, abort)),
  );

  return {
    name,
    status: () => ({ backlog: reader.backlog(), lastError: stats.lastError, lastDeliveredAt: stats.lastDeliveredAt }),
    async stop(graceMs) {
      const deadline = Date.now() + graceMs;
      while (reader.backlog().oldestAt !== null && Date.now() < deadline) await sleep(DRAIN_POLL_MS);
      const isDrained = reader.backlog().oldestAt === null;
      await reader.stop();
      if (!isDrained || log.isShared || !destination.memory) return;
      await leaveMemory(memoryFile, destination.memory()).catch(() => {});
    },
  };
}

/** Sends each signal's probe for real: an empty OTLP request, or one `turnmark.probe` metric to Application Insights. */
export async function probeExporter(config: ExporterConfig): Promise<void> {
  const destination = await loadDestination(config);
  const abort = new AbortController().signal;
  for (const signal of destination.hasOneAddress ? destination.signals.slice(0, 1) : destination.signals) {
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
