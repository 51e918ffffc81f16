import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { compileMappings, type Mapping } from '../assemble/dialects/mapped.ts';
import type { Config } from '../config/load.ts';
import { unlessAborted } from '../model/abort.ts';
import { messageOf } from '../model/errors.ts';
import { tryParseJson } from '../model/json.ts';
import { forwardTo, type LogEntry, type TelemetryLog } from '../model/log.ts';
import { HOUR_MS } from '../model/time.ts';
import { BackgroundTask } from '../net/background.ts';
import { checkRequest } from '../otlp/check.ts';
import { createPayload } from '../otlp/payload.ts';
import type { Database } from '../store/database/database.ts';
import { deletionsAfter, type Deletion } from '../store/results/deletions.ts';
import { warnOccasionally } from '../telemetry/logger.ts';
import { eraseFromLog, eraseFromSetAside, tracesNaming, without, type Erasure } from './telemetry.ts';

const POLL_MS = 1000;
/** How long exporters wait for the store at a start. */
const FIRST_ANSWER_MS = 2000;
/**
 * An entry this old is a replay for a new or recovering exporter. It waits until the store has said what was deleted.
 */
const REPLAYED_FROM_MS = HOUR_MS;
/** For records that were on their way when the deletion was made, and for machines whose clocks differ. */
const MARGIN_MS = 5000;

type Position = Pick<Deletion, 'seq' | 'time'>;

function erasureOf(deletions: Deletion[], mappings: Mapping[]): Erasure & { traceIds: Set<string> } {
  return {
    traceIds: new Set(deletions.flatMap(({ traceId }) => traceId ?? [])),
    responseIds: new Set(deletions.flatMap(({ responseId }) => responseId ?? [])),
    subjects: deletions.flatMap(({ subject, time }) => (subject ? { ...subject, time } : [])),
    mappings,
  };
}

/**
 * Applies on this sidecar the deletions that any sidecar has recorded in the shared store. It hides the deleted records
 * from exporters, and removes them from the data folder. Kafka's records cannot be removed, so they stay hidden for
 * good.
 */
export class SharedDeletions implements AsyncDisposable {
  readonly #database: Database;
  readonly #dataDir: string;
  readonly #log: TelemetryLog;
  readonly #afterLogChanged: () => void;
  readonly #firstAnswer = Promise.withResolvers<void>();
  readonly #patience = sleep(FIRST_ANSWER_MS, undefined, { ref: false });
  readonly #following: BackgroundTask;
  /** What exporters must not get, and the time of the latest deletion among it. */
  readonly #hidden = {
    traceIds: new Set<string>(),
    responseIds: new Set<string>(),
    subjects: [] as Erasure['subjects'][number][],
    mappings: [] as Mapping[],
    until: 0,
  };
  /** Not yet removed from the data folder. */
  #unapplied: Deletion[] = [];
  #applying: Promise<void> | undefined;
  #hasAnswered = false;
  #seq = 0;

  constructor(
    config: Pick<Config, 'data_dir' | 'assembly'>,
    database: Database,
    log: TelemetryLog,
    afterLogChanged: () => void,
  ) {
    this.#database = database;
    this.#dataDir = config.data_dir;
    this.#hidden.mappings = compileMappings(config.assembly.mappings);
    this.#log = log;
    this.#afterLogChanged = afterLogChanged;
    this.#following = new BackgroundTask({ everyMs: POLL_MS, startsAtOnce: true }, (signal) => this.#follow(signal));
  }

  /** The log as exporters may read it. */
  get filteredLog(): Pick<TelemetryLog, 'isShared' | 'read'> {
    return {
      isShared: this.#log.isShared,
      read: (options, consume) =>
        this.#log.read(options, (cursor) =>
          consume({
            ...forwardTo(cursor),
            next: async (maxBytes) => this.#filter(await cursor.next(maxBytes), cursor.signal),
          }),
        ),
    };
  }

  /** Reads the deletions now, so that one which this sidecar has just made need not wait for the next poll. */
  async refresh(): Promise<void> {
    const applied = this.#readApplied();
    for (let found; (found = await deletionsAfter(this.#database, this.#seq)).length > 0;) {
      for (const deletion of found.filter(({ seq }) => seq > this.#seq)) {
        const { seq, time, traceId, responseId, subject } = deletion;
        this.#seq = seq;
        // The time is compared too, because a store that was replaced numbers its deletions from the start again.
        const isApplied = seq <= applied.seq && time <= applied.time;
        if (!isApplied) this.#unapplied.push(deletion);
        if (isApplied && !this.#log.isShared) continue;
        if (traceId !== null) this.#hidden.traceIds.add(traceId);
        if (responseId !== null) this.#hidden.responseIds.add(responseId);
        if (subject) this.#hidden.subjects.push({ ...subject, time });
        this.#hidden.until = Math.max(this.#hidden.until, time + MARGIN_MS);
      }
    }
    this.#hasAnswered = true;
    this.#firstAnswer.resolve();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#following.stop();
    await this.#applying;
  }

  async #follow(signal: AbortSignal): Promise<void> {
    const report = (error: unknown): void => {
      if (!signal.aborted)
        warnOccasionally('deletions', { error: messageOf(error) }, 'Cannot follow deletions; trying again');
    };
    await unlessAborted(this.refresh(), signal).catch(report);
    if (this.#unapplied.length === 0 || signal.aborted) return;
    // Not awaited, so that new deletions are hidden from exporters while the log is rewritten.
    this.#applying ??= this.#apply(signal)
      .catch(report)
      .finally(() => (this.#applying = undefined));
  }

  async #apply(signal: AbortSignal): Promise<void> {
    const deletions = [...this.#unapplied];
    const erasure = erasureOf(deletions, this.#hidden.mappings);
    // A subject's traces that were never sampled are known only to the sidecar that received them.
    const local = { data_dir: this.#dataDir, directory: '.' };
    for (const id of await tracesNaming(local, erasure, signal)) erasure.traceIds.add(id);
    await eraseFromLog(this.#dataDir, erasure, signal);
    await eraseFromSetAside(this.#dataDir, erasure);
    this.#afterLogChanged();
    const time = deletions.reduce((latest, deletion) => Math.max(latest, deletion.time), this.#readApplied().time);
    writeFileSync(this.#appliedFile, JSON.stringify({ seq: deletions.at(-1)!.seq, time }), { mode: 0o600 });
    this.#unapplied = this.#unapplied.slice(deletions.length);
  }

  get #appliedFile(): string {
    return join(this.#dataDir, 'deletions-applied');
  }

  #readApplied(): Position {
    const saved = existsSync(this.#appliedFile) ? tryParseJson(readFileSync(this.#appliedFile, 'utf8')) : undefined;
    return (saved as Position | undefined) ?? { seq: 0, time: 0 };
  }

  async #filter(entries: LogEntry[], signal: AbortSignal): Promise<LogEntry[]> {
    if (!this.#hasAnswered && entries.length > 0) {
      const isReplay = this.#log.isShared && entries[0]!.receivedAt < Date.now() - REPLAYED_FROM_MS;
      const waited = Promise.race([this.#firstAnswer.promise, ...(isReplay ? [] : [this.#patience])]);
      await unlessAborted(waited, signal).catch(() => {});
      if (signal.aborted) return [];
    }
    return entries.map((entry) => {
      const { receivedAt, payload } = entry;
      const { signal: kind, origin } = payload;
      if (receivedAt > this.#hidden.until || kind === 'metrics') return entry;
      const rest = without(kind, payload.plain(), this.#hidden, receivedAt)?.rest;
      if (!rest) return entry;
      return {
        ...entry,
        payload: createPayload({
          signal: kind,
          origin,
          items: checkRequest(kind, rest).items,
          bytes: rest,
          gzipped: false,
        }),
      };
    });
  }
}
