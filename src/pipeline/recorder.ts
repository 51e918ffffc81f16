import { EventEmitter } from 'node:events';
import type { ResultsConfig } from '../config/sections/results.ts';
import { encodeResults } from '../export/results.ts';
import { unlessAborted } from '../model/abort.ts';
import { messageOf } from '../model/errors.ts';
import type { Payload, TelemetryLog } from '../model/log.ts';
import { Pacer } from '../model/pacer.ts';
import { skipped, type Result, type SkipReason, type Verdict } from '../model/result.ts';
import { resultsOf } from '../model/results-of.ts';
import { retry } from '../net/retry.ts';
import { storeError } from '../store/database/database.ts';
import type { OutboxEntry, Outgoing, Pending, StoredTurn, TurnWrite, Written } from '../store/results/batch.ts';
import { readOutbox } from '../store/results/outbox.ts';
import { readPending } from '../store/results/pending.ts';
import { ResultWriter } from '../store/results/writer.ts';
import { logger, warnOccasionally } from '../telemetry/logger.ts';
import { passOver } from './scoring-faults.ts';
import type { StoreAccess } from './store-access.ts';

/** Results gather for this long, so that they share a commit and an export request. */
const GATHER_MS = 70;
/** A judged turn is written twice, as pending and with its verdicts, so it waits less each time. */
const JUDGED_GATHER_MS = 15;
const FULL_AT_TURNS = 250;
/** Encoded in one step, which keeps that step short and its payloads under the 1 MB that proxies commonly allow. */
const TURNS_PER_PAYLOAD = 100;

/** One eval's results on one turn, newly stored. */
export interface Recorded {
  stored: StoredTurn;
  results: Result[];
}

/** Without `settings` the results are stored and not exported. */
export function addVerdicts(
  write: TurnWrite,
  { evalName, probability, sampling }: Pick<Pending, 'evalName' | 'probability' | 'sampling'>,
  verdicts: Verdict[],
  settings?: ResultsConfig,
): void {
  if (verdicts.length === 0) return;
  const results = resultsOf(write.turn, evalName, verdicts, probability);
  if (sampling && 'isTargeted' in sampling) for (const result of results) result.sampling = sampling;
  write.results.push({ results, settings });
}

/** Ends pending work without a score. */
export function addSkips(write: TurnWrite, parts: Pending[], reason: SkipReason, detail: string): void {
  write.pending = write.pending.filter((part) => !parts.includes(part));
  for (const part of parts) {
    addVerdicts(
      write,
      part,
      part.criteria.map((criterion) => ({ criterion, outcome: skipped(reason, detail) })),
    );
  }
}

/** The outbox is read again at each start, so a turn that cannot be encoded would otherwise end every process. */
function encodeSafely(outgoing: Outgoing[]): Payload[] {
  try {
    return encodeResults(outgoing);
  } catch (error) {
    if (outgoing.length > 1) return outgoing.flatMap((each) => encodeSafely([each]));
    logger.error(
      { traceId: outgoing[0]!.turn.traceId, error: (error as Error).name },
      "A turn's results are stored, but cannot be exported",
    );
    return [];
  }
}

interface Dependencies {
  access: StoreAccess;
  /** This sidecar's id. */
  owner: string;
  /** Undefined where there is no exporter to read results from it. */
  log: TelemetryLog | undefined;
  /** Decides which pending work may wait, and turns the rest into skips, before the writes are stored. */
  admit(writes: TurnWrite[]): Promise<void>;
}

interface Batch {
  writes: TurnWrite[];
  /** Ends the gathering early. */
  close: () => void;
  earlyClose?: NodeJS.Timeout;
  /** Resolves when its write begins, and the next batch can gather. */
  taken: Promise<unknown>;
}

/**
 * Writes turns and results to the store, and then to the log for the exporters. That order means that an exported
 * result is always stored, and so is never scored again. A failed write is retried, never dropped.
 */
export class Recorder extends EventEmitter<{
  results: [Recorded[]];
  /** Pending work that is in the store under this sidecar's name. */
  pending: [turnId: number, pending: Pending[], stored?: StoredTurn];
}> {
  /** Whether the store's disk can take more. */
  hasRoom: () => boolean = () => true;
  readonly #use: Dependencies;
  readonly #writer: ResultWriter;
  #gathering: Batch | undefined;
  #lastWrite: Promise<boolean> = Promise.resolve(true);
  /** Outbox entries that the log has. The next write removes them. */
  #exported: number[] = [];
  #mustRecover = false;

  constructor(dependencies: Dependencies) {
    super();
    this.#use = dependencies;
    this.#writer = new ResultWriter(dependencies.access.database, dependencies.owner);
  }

  add(write: TurnWrite): void {
    if (!this.#use.log) for (const each of write.results) each.settings = undefined;
    const batch = this.#open();
    if (batch.writes.push(write) >= FULL_AT_TURNS) batch.close();
    else if (write.pending.length > 0 || write.id !== undefined)
      batch.earlyClose ??= setTimeout(batch.close, JUDGED_GATHER_MS);
  }

  /** Makes sure that another write follows, even if no more turns come. */
  flush(): void {
    this.#open();
  }

  /** Takes up the outbox entries and the pending work that the store has under this sidecar's name. */
  recover(): void {
    this.#mustRecover = true;
    this.#open().close();
  }

  /** If too much is waiting to be written, returns a promise that resolves when there is room again. */
  room(): Promise<unknown> | undefined {
    return this.#gathering && this.#gathering.writes.length >= FULL_AT_TURNS ? this.#gathering.taken : undefined;
  }

  /** Resolves when all that was added so far is in the store and the log; to false if a stop came first. */
  settled(): Promise<boolean> {
    return this.#lastWrite;
  }

  #open(): Batch {
    if (this.#gathering) return this.#gathering;
    const { promise: gathered, resolve: close } = Promise.withResolvers<void>();
    setTimeout(close, GATHER_MS);
    const taken = Promise.all([this.#lastWrite, gathered]).then(() => (this.#gathering = undefined));
    const batch: Batch = (this.#gathering = { writes: [], close, taken });
    this.#lastWrite = taken
      .then(() => this.#record(batch.writes))
      .then(
        () => true,
        // Any other error ends the process, since going on would pass over turns that are not stored.
        (error) => (this.#use.access.signal.aborted ? false : Promise.reject(error)),
      );
    return batch;
  }

  async #record(writes: TurnWrite[]): Promise<void> {
    await this.#use.admit(writes);
    await this.#write(writes);
    if (!this.#mustRecover) return;
    this.#mustRecover = false;
    const { access, owner } = this.#use;
    await access.persist(async (database) => {
      for await (const entry of readOutbox(database, owner)) {
        if (!this.#exported.includes(entry.id)) await this.#export(entry);
      }
      for (const [turnId, pending] of await readPending(database, owner)) this.emit('pending', turnId, pending);
    });
  }

  async #write(writes: TurnWrite[], isSuspect: boolean = false): Promise<void> {
    const { access } = this.#use;
    access.signal.throwIfAborted();
    if (writes.length + this.#exported.length === 0) return;
    let tries = 0;
    const attempt = (): ReturnType<ResultWriter['write']> => {
      if (writes.length > 0 && !this.hasRoom()) {
        throw storeError('full', "The data folder's disk is full.", 'Give data_dir more room.');
      }
      // A commit can succeed although its answer is lost. So after a retry, read from the store what is left to do.
      this.#mustRecover ||= tries++ > 0;
      return this.#writer.write(writes, this.#exported);
    };
    let stored: { written: Written[]; outbox?: OutboxEntry };
    try {
      stored = await access.persist(attempt, { mayBeAtFault: writes.length > 0 });
    } catch (error) {
      // Wait until the store accepts an empty write. If it does, the fault is in one of the turns.
      await access.persist(() => this.#writer.write([]));
      if (isSuspect) return passOver({ traceId: writes[0]!.turn.traceId }, error);
      for (const write of writes) await this.#write([write], true);
      return;
    }
    this.#exported = [];
    for (const turn of stored.written) if (turn.pending.length > 0) this.emit('pending', turn.id, turn.pending, turn);
    if (stored.outbox) await this.#export(stored.outbox);
    const recorded = stored.written.flatMap((turn) => turn.results.map(({ results }) => ({ stored: turn, results })));
    if (recorded.length > 0) this.emit('results', recorded);
  }

  async #export({ id, outgoing }: OutboxEntry): Promise<void> {
    const { log, access } = this.#use;
    const { signal } = access;
    const onRetry = (error: unknown): void => {
      warnOccasionally(
        'results-unlogged',
        { error: messageOf(error) },
        'Cannot log results; scoring waits until it can',
      );
    };
    const payloads: Payload[] = [];
    const pacer = new Pacer(4);
    for (let start = 0; log && start < outgoing.length; start += TURNS_PER_PAYLOAD) {
      await pacer.pause();
      payloads.push(...encodeSafely(outgoing.slice(start, start + TURNS_PER_PAYLOAD)));
    }
    // All at once, so that they share a commit.
    const append = (payload: Payload): Promise<void> =>
      retry(() => unlessAborted(log!.append(payload), signal), { signal, longestMs: 1000, onRetry });
    await Promise.all(payloads.map(append));
    for (const payload of payloads) payload.release();
    this.#exported.push(id);
    this.flush();
  }
}
