import { EventEmitter } from 'node:events';
import { unlessAborted } from '../model/abort.ts';
import { messageOf, UserError } from '../model/errors.ts';
import type { Problem } from '../model/problem.ts';
import { retry } from '../net/retry.ts';
import { faultOf, type Database } from '../store/database/database.ts';
import { logger, warnOccasionally } from '../telemetry/logger.ts';

const LONGEST_RETRY_MS = 2000;

/** A parser's message can quote stored text, so only the kind of such an error is given. */
function unexpected(error: unknown): UserError {
  const what = error instanceof SyntaxError ? 'a stored value cannot be read' : messageOf(error).replace(/\.$/, '');
  return new UserError('failed', `The store failed: ${what}.`, 'Run `turnmark doctor`.');
}

/** The pipeline's way to the store. While the store cannot be used, its work waits, and `problem` says why. */
export class StoreAccess extends EventEmitter<{ full: [] }> {
  readonly database: Database;
  /** Aborts when a stop will wait for the store no longer. */
  readonly signal: AbortSignal;
  /**
   * The problem of each piece of waiting work. One success does not clear the others, since a damaged page may fail
   * only one.
   */
  readonly #problems = new Map<object, Problem>();

  constructor(database: Database, signal: AbortSignal) {
    super();
    this.database = database;
    this.signal = signal;
  }

  get problem(): Problem | undefined {
    return this.#problems.values().next().value;
  }

  /**
   * Repeats `work` until the store does it, and rejects only at a stop. With `mayBeAtFault`, it also rejects for an error
   * that is not known to be the store's.
   */
  async persist<Value>(work: (database: Database) => Promise<Value>, { mayBeAtFault = false } = {}): Promise<Value> {
    const { signal } = this;
    const key = {};
    signal.throwIfAborted();
    try {
      return await retry(() => unlessAborted(work(this.database), signal), {
        signal,
        longestMs: LONGEST_RETRY_MS,
        isRetryable: (error) => error instanceof UserError || !mayBeAtFault,
        onRetry: (error) => this.#note(key, error instanceof UserError ? error : unexpected(error)),
      });
    } finally {
      if (this.#problems.delete(key) && !this.problem && !signal.aborted) logger.info('The store works again');
    }
  }

  #note(key: object, error: UserError): void {
    const cause = faultOf(error) ?? error.code;
    const message =
      `${error.message} Scoring waits, and telemetry is still forwarded. ${error.suggestion ?? ''}`.trim();
    this.#problems.set(key, {
      kind: 'store',
      subject: 'store',
      cause,
      message,
      since: this.problem?.since ?? Date.now(),
    });
    const fields = { error: error.message, fix: error.suggestion };
    warnOccasionally(`store-${cause}`, fields, 'Cannot store results; scoring waits until it can');
    if (cause === 'full') this.emit('full');
  }
}
