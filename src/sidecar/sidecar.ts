import { mount } from '../server/api.ts';
import { startAdmin, startHealth } from '../server/server.ts';
import { dashboardServices } from '../server/services.ts';
import type { RunningServer } from '../net/listen.ts';
import type { Status } from '../api/status.ts';
import type { Config } from '../config/load.ts';
import { createEvaluators } from '../evaluate/evaluators.ts';
import { startExporter, type Exporter } from '../export/exporter.ts';
import { startHttpReceiver } from '../receive/http.ts';
import { Intake } from '../receive/intake.ts';
import { DiskSpace } from '../data-folder/disk-space.ts';
import { lockDataDir, publishAdminUrl } from '../data-folder/lock.ts';
import { ResultPruner } from '../store/results/pruner.ts';
import { openResultsDatabase } from '../store/results/schema.ts';
import { logger } from '../telemetry/logger.ts';
import { startAlerts } from './alerts.ts';
import { openBackend } from './backend.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { Retention } from './retention.ts';
import { startSchedules } from './schedules.ts';
import { declareGauges, statusOf, type Parts } from './status.ts';

/** What each stage may take at a stop. Together they fit Kubernetes' default of 30 seconds. */
const GRACE_MS = { requests: 4000, scoring: 10_000, exporters: 8000 };

export interface Sidecar {
  /** Where each listener that is switched on answers. */
  urls: { http?: string; grpc?: string; admin: string; health?: string };
  pipeline: Pipeline;
  status(): Status;
  /** Finishes what it can within the grace times. Everything else is on disk for the next start. */
  stop(): Promise<void>;
}

/** Starts from the back of the data path to the front, and stops in the reverse order, also when a start fails. */
export async function startSidecar(config: Config): Promise<Sidecar> {
  await using started = new AsyncDisposableStack();
  const { data_dir: dataDir, receivers } = config;
  let isReady = false;
  const serve = (server: RunningServer): string => started.adopt(server, () => server.close(GRACE_MS.requests)).url;

  const evaluators = createEvaluators({ judge: config.judge, onUsage: (usage) => pipeline.spend(usage) });
  started.defer(() => evaluators.close());

  started.use(lockDataDir(dataDir));
  const database = started.use(openResultsDatabase(dataDir));
  const backend = await openBackend(config, database);
  const { log, pipeline } = backend;
  started.defer(() => log.close());
  const health = config.health && serve(await startHealth(config.health, () => isReady));

  const exporters: Exporter[] = [];
  started.defer(async () => {
    await Promise.all(exporters.map((exporter) => exporter.stop(GRACE_MS.exporters)));
  });
  for (const settings of config.exporters) exporters.push(await startExporter(settings, log, { dataDir }));

  if (config.self_tracing) {
    const { startSelfTracing } = await import('./self-tracing.ts');
    started.adopt(startSelfTracing(config.self_tracing, pipeline.recorder), (tracing) => tracing.stop());
  }
  const schedules = await startSchedules({ config, evaluators, pipeline, home: backend.schedules });
  pipeline.start();
  started.defer(() => pipeline.stop(GRACE_MS.scoring));
  started.defer(() => schedules.stop());
  for (const { name, bytes } of backend.absentReaders()) {
    logger.warn(
      { reader: name, bytes },
      'An exporter that is no longer configured has undelivered telemetry; it is kept until retention ends',
    );
  }

  const retention = new Retention(config.retention, backend.pruner, new ResultPruner(database));
  retention.keepFrom = schedules.keepFrom;
  retention.disk = new DiskSpace(dataDir);
  started.defer(() => retention.stop());

  const intake = new Intake(log, receivers.max_request_size);
  backend.guard?.(intake, retention.disk);
  const parts: Parts = { config, startedAt: Date.now(), receivers: {}, intake, exporters, pipeline };
  const status = (): Status => statusOf(parts);
  declareGauges(parts);
  const services = [
    schedules.service,
    ...dashboardServices(config),
    mount(
      async () => (await import('../api/status.ts')).statusRoutes,
      () => ({ getStatus: status }),
    ),
    mount(
      async () => (await import('../api/erase.ts')).eraseRoutes,
      () => backend.eraseHandlers(),
    ),
  ];
  const admin = serve(await startAdmin(config.admin, { isReady: () => isReady, services }));
  publishAdminUrl(dataDir, admin);
  if (config.alerts)
    started.adopt(await startAlerts(config.alerts, dataDir, admin, pipeline, status), (alerts) => alerts.stop());

  if (receivers.http) parts.receivers.http = serve(await startHttpReceiver(receivers.http, intake));
  if (receivers.grpc) {
    const { startGrpcReceiver } = await import('../receive/grpc.ts');
    parts.receivers.grpc = serve(await startGrpcReceiver(receivers.grpc, intake));
  }

  isReady = true;
  started.defer(() => {
    isReady = false;
  });
  const running = started.move();
  return { urls: { ...parts.receivers, admin, health }, pipeline, status, stop: () => running.disposeAsync() };
}
