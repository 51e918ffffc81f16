import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ResultsConfig } from '../config/sections/results.ts';
import { encodeResults } from '../export/results.ts';
import { messageOf } from '../model/errors.ts';
import type { Payload, TelemetryLog } from '../model/log.ts';
import type { Verdict } from '../model/result.ts';
import { resultsOf } from '../model/results-of.ts';
import type { Turn } from '../model/turn.ts';
import { emptyBatch, type Batch, type Pending, type StoredTurn } from '../store/results/batch.ts';
import type { Outgoing } from '../store/results/outbox.ts';
import type { ResultWriter } from '../store/results/writer.ts';
import { logger, warnOccasionally } from '../telemetry/logger.ts';

/** Results gather for this long, so that they share a disk sync and an export request. */
const GATHER_MS = 35;
const RETRY_MS = 500;
const BEHIND_AT_TURNS = 200;
/** Encoded in one step, which keeps that step short and its payloads under the 1 MB that proxies commonly allow. */
const TURNS_PER_PAYLOAD = 100;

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

/**
 * Makes turns and results durable: first in the store, then in the log for the exporters. In that order, a result
 * that has left is always one that is stored, so it is never scored again. A failed write is retried, never dropped.
 */
export class Recorder extends EventEmitter<{ results: [Batch['results']]; writeFailed: [] }> {
  /** Traces that a user deleted while this process ran. Their open turns and late verdicts are not stored. */
  readonly erased: Set<string> = new Set();
  readonly #writer: ResultWriter;
  /** Undefined where there is no exporter to read results from it. */
  readonly #log: TelemetryLog | undefined;
  #gathering: Batch | undefined;
  #lastWrite: Promise<void>;

  constructor(writer: ResultWriter, log: TelemetryLog | undefined) {
    super();
    this.#writer = writer;
    this.#log = log;
    this.#lastWrite = this.#append(writer.outbox.read());
  }

  /** Whether so much waits to be written that no more should be produced until it is `settled`. */
  get isBehind(): boolean {
    return (this.#gathering?.turns.length ?? 0) > BEHIND_AT_TURNS;
  }

  addTurn(turn: Turn, receivedAt: number, usedSpanIds: string[], keepsText: boolean): StoredTurn {
    const stored = { id: this.#writer.nextTurnId(), turn, receivedAt };
    this.#open().turns.push({ stored, usedSpanIds, keepsText });
    return stored;
  }

  addPending(turnId: number, pending: Pending): void {
    this.#open().pending.push({ turnId, pending });
  }

  /** Without `settings` the results are stored and not exported. */
  addVerdicts(
    stored: StoredTurn,
    evalName: string,
    verdicts: Verdict[],
    probability: number,
    settings?: ResultsConfig,
  ): void {
    const { turn } = stored;
    if (verdicts.length === 0 || this.erased.has(turn.traceId)) return;
    const results = resultsOf(turn, evalName, verdicts, probability);
    const batch = this.#open();
    batch.results.push({ stored, results });
    if (settings && this.#log) batch.outgoing.push({ turnId: stored.id, turn, results, settings });
  }

  setConversationTurn(turnId: number, evalName: string, isOpen: boolean): void {
    this.#open().conversationTurns.push({ turnId, evalName, isOpen });
  }

  saveState(name: string, value: unknown): void {
    this.#open().state.set(name, value);
  }

  /** Resolves when all that was added so far is in the store and the log. */
  settled(): Promise<void> {
    return this.#lastWrite;
  }

  #open(): Batch {
    if (this.#gathering) return this.#gathering;
    const batch = (this.#gathering = emptyBatch());
    this.#lastWrite = Promise.all([this.#lastWrite, sleep(GATHER_MS)]).then(() => this.#write(batch));
    return batch;
  }

  async #write(batch: Batch): Promise<void> {
    this.#gathering = undefined;
    await this.#persist(() => this.#writer.write(batch));
    await this.#append(batch.outgoing);
    if (batch.results.length > 0) this.emit('results', batch.results);
  }

  async #append(outgoing: Outgoing[]): Promise<void> {
    const log = this.#log;
    if (!log || outgoing.length === 0) return;
    for (let start = 0; start < outgoing.length; start += TURNS_PER_PAYLOAD) {
      const payloads = encodeSafely(outgoing.slice(start, start + TURNS_PER_PAYLOAD));
      await Promise.all(payloads.map((payload) => this.#persist(() => log.append(payload))));
    }
    // The next batch empties the outbox, so there must be one even if no more turns come.
    this.#open();
  }

  async #persist(write: () => unknown): Promise<void> {
    for (;;) {
      try {
        await write();
        return;
      } catch (error) {
        warnOccasionally(
          'results-unwritten',
          { error: messageOf(error) },
          'Cannot store results; scoring waits until it can',
        );
        this.emit('writeFailed');
        await sleep(RETRY_MS);
      }
    }
  }
}
