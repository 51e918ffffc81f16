import type { ErrorCause } from '../../model/result.ts';
import type { JudgeFailure, Service } from './failure.ts';

/** This many failures in a row count as an outage. Fewer may be the fault of one request. */
export const FAILURES_OF_AN_OUTAGE = 3;
/** A single temporary failure is reported only if no call succeeds within this time. */
const GRACE_MS = 10_000;
const SILENCE_MS = 30_000;

export interface JudgeTrouble {
  /** The config key: `judge`, `judge.content_safety` or `judges.NAME`. */
  service: string;
  cause: ErrorCause;
  /** The cause and then the fix, in our own words. */
  message: string;
  since: number;
}

const watched = new Set<Health>();

/** What keeps this process's judges from answering now. Empty when nothing does. */
export function judgeTrouble(now: number = Date.now()): JudgeTrouble[] {
  return [...watched].flatMap((health) => health.trouble(now) ?? []);
}

/** Follows the calls to one server, so that trouble is known while they still hang or are being retried. */
export class Health {
  readonly #service: Service;
  #inFlight = 0;
  /** When the present silence began: at the server's last answer, or at the first call after it was idle. */
  #silentSince = 0;
  #lastAnswerMs = 0;
  #failing: { since: number; count: number; last: JudgeFailure } | undefined;

  constructor(service: Service) {
    this.#service = service;
    watched.add(this);
  }

  callStarted(now: number): void {
    if (this.#inFlight++ === 0) this.#silentSince = now;
  }

  callEnded(): void {
    this.#inFlight--;
  }

  answered(now: number, tookMs: number): void {
    this.#silentSince = now;
    this.#lastAnswerMs = tookMs;
    this.#failing = undefined;
  }

  failed(failure: JudgeFailure, now: number): void {
    // A prompt that is too long or filtered shows that the server works.
    if (failure.isTooLong || failure.cause === 'content_filter') return this.answered(now, this.#lastAnswerMs);
    const since = this.#failing?.since ?? (failure.cause === 'judge_timeout' ? this.#silentSince : now);
    this.#failing = { since, count: (this.#failing?.count ?? 0) + 1, last: failure };
  }

  trouble(now: number): JudgeTrouble | undefined {
    const { name, key } = this.#service;
    if (this.#failing) {
      const { since, count, last } = this.#failing;
      if (last.affectsEveryCall || count >= FAILURES_OF_AN_OUTAGE || (last.isPassing && now - since >= GRACE_MS)) {
        return { service: key, cause: last.cause, message: last.message, since };
      }
    }
    // A small local model may always take a minute, and that is no trouble.
    const silentMs = now - this.#silentSince;
    if (this.#inFlight === 0 || silentMs < Math.max(SILENCE_MS, 2 * this.#lastAnswerMs)) return undefined;
    const message = `${name} has not answered for ${Math.round(silentMs / 1000)} s. Check that the server in ${key} is running and not overloaded.`;
    return { service: key, cause: 'judge_timeout', message, since: this.#silentSince };
  }

  close(): void {
    watched.delete(this);
  }
}
