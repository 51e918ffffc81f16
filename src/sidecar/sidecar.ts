import { setTimeout as sleep } from 'node:timers/promises';
import { mount } from '../server/api.ts';
import { startAdmin, startHealth } from '../server/server.ts';
import { dashboardServices, insightThread } from '../server/services.ts';
import type { RunningServer } from '../net/listen.ts';
import type { Status } from '../api/status.ts';
import type { Config } from '../config/load.ts';
import { createEvaluators } from '../evaluate/evaluators.ts';
import { startExporter, type Exporter } from '../export/exporter.ts';
import { startHttpReceiver } from '../receive/http.ts';
import { Intake } from '../receive/intake.ts';
import { DiskSpace } from '../data-folder/disk-space.ts';
import { lockDataDir, publishAdminUrl } from '../data-folder/lock.ts';
import { UserError } from '../model/errors.ts';
import { RESULTS } from '../store/results/schema.ts';
import { ResultPruner } from '../store/results/pruner.ts';
import { expireScheduledRunText } from '../store/runs/erase.ts';
import { openStore, storeFiles, type Store } from '../store/store.ts';
import { logger } from '../telemetry/logger.ts';
import { startAlerts } from './alerts.ts';
import { openBackend } from './backend.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { FeedbackService } from './feedback.ts';
import { startIndexing } from './indexing.ts';
import { Retention } from './retention.ts';
import { startSchedules } from './schedules.ts';
import { declareGauges, shareHealth, statusOf, type Parts } from './status.ts';
import { relayTestTraffic } from './test-traffic.ts';

/** What each stage may take at a stop. Together they fit Kubernetes' default of 30 seconds. */
const GRACE_MS = { requests: 4000, scoring: 10_000, exporters: 8000 };
const STORE_OPENS_MS = 5000;

export interface Sidecar {
  /** Where each listener that is switched on answers. */
  urls: { http?: string; grpc?: string; admin: string; health?: string };
  pipeline: Pipeline;
  status(): Status;
  /** Finishes what it can within the grace times. Everything else is on disk for the next start. */
  stop(): Promise<void>;
}

/**
 * Refuses a store from a newer version. It waits only briefly, so that no other fault of the store delays forwarding.
 */
async function refuseNewerData(store: Store): Promise<void> {
  const opened = store.database(RESULTS).batch([]);
  await Promise.race([opened, sleep(STORE_OPENS_MS, undefined, { ref: false })]).catch((error) => {
    if (error instanceof UserError && error.code === 'newer_data') throw error;
  });
}

/** Starts from the back of the data path to the front, and stops in the reverse order, also when a start fails. */
export async function startSidecar(config: Config): Promise<Sidecar> {
  await using started = new AsyncDisposableStack();
  const { data_dir: dataDir, receivers } = config;
  const disk = new DiskSpace(dataDir);
  let isRunning = false;
  const isReady = (): boolean => isRunning && !disk.isRefusing;
  const serve = (server: RunningServer): string => started.adopt(server, () => server.close(GRACE_MS.requests)).url;

  const evaluators = createEvaluators(config);
  started.defer(() => evaluators.close());

  started.use(lockDataDir(dataDir));
  const store = started.use(await openStore(config, { hasOwnThread: true }));
  const backend = await openBackend(config, store);
  const { log, pipeline } = backend;
  started.defer(() => backend.close());
  const health = config.health && serve(await startHealth(config.health, isReady));

  const exporters: Exporter[] = [];
  started.defer(async () => {
    await Promise.all(exporters.map((exporter) => exporter.stop(GRACE_MS.exporters)));
  });
  for (const settings of config.exporters)
    exporters.push(await startExporter(settings, backend.exportedLog, { dataDir }));

  if (config.self_tracing) {
    const { startSelfTracing } = await import('./self-tracing.ts');
    started.adopt(startSelfTracing(config.self_tracing, pipeline.recorder), (tracing) => tracing.stop());
  }
  const schedules = await startSchedules({ config, store, evaluators, pipeline, home: backend.schedules });
  if (!store.isShared) await refuseNewerData(store);
  else if (storeFiles(dataDir).length > 0) {
    const fields = {
      files: storeFiles(dataDir),
      fix: 'Stop this sidecar, run `turnmark store import`, and then remove them.',
    };
    logger.warn(fields, 'The data folder has history of its own, which is not used with store.url');
  }
  backend.startScoring(schedules.ready);
  started.defer(() => pipeline.stop(GRACE_MS.scoring));
  started.defer(() => schedules.stop());
  for (const { name, bytes } of backend.absentReaders()) {
    logger.warn(
      { reader: name, bytes },
      'An exporter that is no longer configured has undelivered telemetry; it is kept until retention ends',
    );
  }

  const limits = { keepsLogFrom: schedules.keepFrom, keepsTurnsFrom: () => pipeline.replaysFrom() };
  const local = { log: backend.pruner, disk };
  const stored = {
    results: new ResultPruner(store.database(RESULTS)),
    expireRunText: (before: number) => expireScheduledRunText(store, before),
  };
  // A shared store is on another disk, so it has the size limit to itself.
  for (const retained of store.isShared ? [local, stored] : [{ ...local, ...stored }]) {
    started.adopt(new Retention(config.retention, { ...limits, ...retained }), (retention) => retention.stop());
  }

  const intake = new Intake(log, receivers.max_request_size);
  backend.guard?.(intake, disk);
  intake.on('accepted', relayTestTraffic(store));
  const parts: Parts = { config, startedAt: Date.now(), receivers: {}, intake, exporters, pipeline, schedules };
  const status = (): Status => statusOf(parts);
  declareGauges(parts);
  const healthOfAll = shareHealth(parts);
  const insights = insightThread(config);
  started.use(startIndexing(pipeline, insights));
  const feedback = started.use(new FeedbackService(pipeline, exporters.length > 0 || log.isShared ? log : undefined));
  const services = [
    schedules.service,
    ...dashboardServices(config, insights),
    mount(
      async () => (await import('../api/feedback.ts')).feedbackRoutes,
      () => feedback.handlers,
    ),
    mount(
      async () => (await import('../api/status.ts')).statusRoutes,
      () => ({ getStatus: status }),
    ),
    mount(
      async () => (await import('../api/erase.ts')).eraseRoutes,
      () => backend.eraseHandlers(),
    ),
  ];
  const admin = serve(await startAdmin(config.admin, { isReady, services }));
  publishAdminUrl(dataDir, admin);
  if (config.alerts)
    started.adopt(await startAlerts(config.alerts, admin, pipeline, healthOfAll, insights), (alerts) => alerts.stop());

  if (receivers.http) parts.receivers.http = serve(await startHttpReceiver(receivers.http, intake));
  if (receivers.grpc) {
    const { startGrpcReceiver } = await import('../receive/grpc.ts');
    parts.receivers.grpc = serve(await startGrpcReceiver(receivers.grpc, intake));
  }

  isRunning = true;
  started.defer(() => {
    isRunning = false;
  });
  const running = started.move();
  return { urls: { ...parts.receivers, admin, health }, pipeline, status, stop: () => running.disposeAsync() };
}
