import type { eraseRoutes } from '../api/erase.ts';
import type { Handlers } from '../api/route.ts';
import type { Config } from '../config/load.ts';
import type { LiveErasure } from '../erase/erase.ts';
import type { TelemetryLog } from '../model/log.ts';
import type { Intake } from '../receive/intake.ts';
import type { DiskSpace } from '../data-folder/disk-space.ts';
import type { LogPruner } from '../log/sqlite/pruner.ts';
import { retainedSince } from '../log/sqlite/retained.ts';
import { SqliteLog } from '../log/sqlite/sqlite-log.ts';
import { logger } from '../telemetry/logger.ts';
import { resultSettings } from '../pipeline/live-eval.ts';
import { Pipeline } from '../pipeline/pipeline.ts';
import { RESULTS } from '../store/results/schema.ts';
import type { Store } from '../store/store.ts';
import { recordRunResults } from './run-results.ts';
import type { ScheduleHome } from './schedules.ts';

/** How much of `retention.max_size` an open window may hold. The rest is left to stored text. */
const HELD_SHARE = 0.75;

/** The log, with everything that differs between SQLite and Kafka. */
export interface LogBackend {
  log: TelemetryLog;
  pipeline: Pipeline;
  schedules: Omit<ScheduleHome, 'record'>;
  pruner: LogPruner | undefined;
  /** Ties what the receivers accept to the room that the log has. */
  guard?(intake: Intake, disk: DiskSpace): void;
  absentReaders(): { name: string; bytes: number }[];
  /** Call after a deletion has rewritten stored entries. */
  afterLogChanged: () => void;
  startScoring(evalsAreSet: Promise<unknown>): void;
  close(): Promise<void>;
}

export interface Backend extends LogBackend {
  schedules: ScheduleHome;
  /** The log as exporters read it, without what was deleted through another process. */
  exportedLog: Pick<TelemetryLog, 'isShared' | 'read'>;
  eraseHandlers(): Promise<Handlers<typeof eraseRoutes>>;
}

function localSchedules(config: Config, log: SqliteLog): LogBackend['schedules'] {
  return {
    now: () => Date.now(),
    startsRuns: () => true,
    log: {
      seal: (time) => log.seal(time),
      isOverSize: (time) =>
        (log.pruner.oldestAt() ?? 0) >= time && log.pruner.deliveredBytes() > HELD_SHARE * config.retention.max_size,
    },
    beforeRun({ name, source }, { window }) {
      if (window && source?.type !== 'app_insights' && retainedSince(config.data_dir) >= window.from)
        logger.warn({ schedule: name }, "Some of this window's telemetry was removed before it could be scored");
    },
  };
}

function openLocalBackend(config: Config, store: Store): LogBackend {
  const log = new SqliteLog(config.data_dir, { maxBacklogBytes: config.backlog.max_size });
  const pipeline = new Pipeline(config, log, store);
  if (!store.isShared) pipeline.access.on('full', () => (log.pruner.isShortOfSpace = true));
  return {
    log,
    pipeline,
    schedules: localSchedules(config, log),
    pruner: log.pruner,
    guard(intake, disk) {
      intake.hasRoomFor = (bytes) => disk.admits(bytes);
      if (!store.isShared) pipeline.recorder.hasRoom = () => disk.admitsResults();
      intake.on('unavailable', () => log.uptime.refused());
      intake.on('accepted', () => log.uptime.accepted());
    },
    absentReaders: () => log.absentReaders(),
    afterLogChanged: () => log.forgetRecent(),
    startScoring: (evalsAreSet) => pipeline.start(evalsAreSet),
    close: () => log.close(),
  };
}

export async function openBackend(config: Config, store: Store): Promise<Backend> {
  const backend = config.kafka
    ? await (await import('./kafka-backend.ts')).openKafkaBackend(config, store)
    : openLocalBackend(config, store);
  const { log, pipeline, afterLogChanged } = backend;
  const deletions =
    store.isShared && config.kafka?.role !== 'receiver'
      ? new (await import('../erase/shared-deletions.ts')).SharedDeletions(
          config,
          store.database(RESULTS),
          log,
          afterLogChanged,
        )
      : undefined;
  const erasure: LiveErasure = {
    settled: () => Promise.all([pipeline.recorder.settled(), deletions?.refresh()]),
    afterLogChanged,
  };
  return {
    ...backend,
    schedules: {
      ...backend.schedules,
      record: (definition, scored) =>
        recordRunResults(pipeline.recorder, {
          evalName: definition.name,
          settings: resultSettings(definition, config),
          scored,
        }),
    },
    exportedLog: deletions?.filteredLog ?? log,
    eraseHandlers: async () => (await import('../erase/erase.ts')).eraseHandlers(config, store, erasure),
    async close() {
      await deletions?.[Symbol.asyncDispose]();
      await backend.close();
    },
  };
}
