import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { backoffMs, retry } from '../../net/retry.ts';
import { unlessAborted } from '../../model/abort.ts';
import { warnOccasionally } from '../../telemetry/logger.ts';
import { counter, histogram } from '../../telemetry/metrics.ts';
import { failureOfConnection, JudgeFailure, type Service } from './failure.ts';
import { FAILURES_OF_AN_OUTAGE, Health } from './health.ts';

const LONGEST_OUTAGE_PAUSE_MS = 10_000;
/** For callers with no deadline. A server that has never answered is more likely misconfigured than restarting. */
const PATIENCE_MS = { throttled: 5 * 60_000, down: 60_000, neverUp: 10_000 };

const calls = counter('judge_calls', 'Calls to the judge or to Content Safety, by outcome.', ['service', 'outcome']);
const seconds = histogram('judge_call_seconds', 'How long the answered calls took.', [0.25, 1, 2, 5, 10, 30, 120]);

export interface Waiting {
  signal: AbortSignal;
  /** When to give up, whatever the cause. Without one, a call is given up only once the server has long been failing. */
  deadline: number | undefined;
}

/**
 * Every call to a server goes through its limiter, which bounds the calls in flight and retries temporary faults. While
 * the server is failing or has asked for a pause, all callers wait, and then a single call finds out whether it is
 * back.
 */
export class Limiter {
  readonly health: Health;
  readonly #service: Service;
  readonly #timeoutMs: number;
  readonly #slots: PQueue;
  #hasAnswered = false;
  #failuresInARow = 0;
  #outage: { since: number; until: number; probes: number; failure: JudgeFailure } | undefined;
  #probe: Promise<unknown> | undefined;

  constructor(service: Service, { concurrency, timeout }: { concurrency: number; timeout: number }) {
    this.#service = service;
    this.health = new Health(service);
    this.#timeoutMs = timeout;
    this.#slots = new PQueue({ concurrency });
  }

  /** Rejects with a JudgeFailure, or with the reason of the caller's own signal. */
  async run<Value>(call: (signal: AbortSignal) => Promise<Value>, { signal, deadline }: Waiting): Promise<Value> {
    const overdue = new AbortController();
    const timer =
      deadline && setTimeout(() => overdue.abort(this.#tooSlow()), Math.min(deadline - Date.now(), 2 ** 31 - 1));
    const stop = AbortSignal.any([signal, overdue.signal]);
    let last: JudgeFailure | undefined;
    let failingSince = Infinity;
    const canWait = (until: number, { cause }: JudgeFailure): boolean => {
      const since = Math.min(failingSince, this.#outage?.since ?? Infinity);
      const state = cause === 'judge_throttled' ? 'throttled' : this.#hasAnswered ? 'down' : 'neverUp';
      return until < (deadline ?? since + PATIENCE_MS[state]);
    };
    const attempt = async (): Promise<Value> => {
      const result = await this.#slots.add(() => this.#whenOpen(call, stop, canWait), { signal: stop });
      if (!(result instanceof JudgeFailure)) return result;
      last = result;
      failingSince = Math.min(failingSince, Date.now());
      throw result;
    };
    try {
      return await retry(attempt, {
        signal: stop,
        // Retry only this call's own failure. Any other error means that the caller has given up waiting for an outage
        // to end.
        isRetryable: (error) => error === last && last!.isPassing,
        delayOf: () => last!.delayMs || undefined,
        onRetry(_error, delayMs) {
          if (!canWait(Date.now() + delayMs, last!)) throw last!;
        },
      });
    } catch (error) {
      signal.throwIfAborted();
      throw overdue.signal.aborted ? (last ?? this.#outage?.failure ?? overdue.signal.reason) : error;
    } finally {
      clearTimeout(timer);
    }
  }

  async #whenOpen<Value>(
    call: (signal: AbortSignal) => Promise<Value>,
    stop: AbortSignal,
    canWait: (until: number, failure: JudgeFailure) => boolean,
  ): Promise<Value | JudgeFailure> {
    while (this.#outage) {
      const { until, failure } = this.#outage;
      if (this.#probe) await unlessAborted(this.#probe, stop);
      else if (until <= Date.now()) {
        const probe = this.#attempt(call, stop, true).finally(() => (this.#probe = undefined));
        this.#probe = probe.catch(() => {});
        return probe;
      } else if (canWait(until, failure)) await sleep(until - Date.now(), undefined, { signal: stop });
      else throw failure;
    }
    return this.#attempt(call, stop, false);
  }

  async #attempt<Value>(
    call: (signal: AbortSignal) => Promise<Value>,
    stop: AbortSignal,
    isProbe: boolean,
  ): Promise<Value | JudgeFailure> {
    const started = Date.now();
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), this.#timeoutMs);
    const signal = AbortSignal.any([stop, late.signal]);
    let result: Value | JudgeFailure;
    this.health.callStarted(started);
    try {
      result = await unlessAborted(call(signal), signal);
      seconds.observe((Date.now() - started) / 1000);
      this.health.answered(Date.now(), Date.now() - started);
    } catch (error) {
      // A caller's deadline can end a hanging call before the timeout does.
      if (stop.aborted && stop.reason instanceof JudgeFailure) this.health.failed(stop.reason, Date.now());
      stop.throwIfAborted();
      if (late.signal.aborted) result = this.#tooSlow();
      else result = error instanceof JudgeFailure ? error : failureOfConnection(error, this.#service);
      this.health.failed(result, Date.now());
    } finally {
      this.health.callEnded();
      clearTimeout(timer);
    }
    this.#note(result instanceof JudgeFailure ? result : undefined, isProbe);
    return result;
  }

  #note(failure: JudgeFailure | undefined, isProbe: boolean): void {
    const { key } = this.#service;
    calls.inc({ service: key, outcome: failure?.cause ?? 'answered' });
    if (failure && !failure.isTooLong) {
      warnOccasionally(`${key} ${failure.cause}`, { cause: failure.cause }, failure.message);
    }
    if (!failure?.isPassing) {
      this.#hasAnswered = true;
      this.#failuresInARow = 0;
      // A call that left before the pause began says nothing about whether it is over.
      if (isProbe && this.#outage!.until <= Date.now()) this.#outage = undefined;
      return;
    }
    const isPauseAskedFor = failure.delayMs !== undefined || failure.cause === 'judge_throttled';
    if (++this.#failuresInARow < FAILURES_OF_AN_OUTAGE && !isPauseAskedFor && !isProbe) return;
    const now = Date.now();
    const earlier = this.#outage ?? { since: now, until: now, probes: 0 };
    const probes = earlier.probes + Number(isProbe);
    const pause = failure.delayMs || backoffMs(probes + 1, { longestMs: LONGEST_OUTAGE_PAUSE_MS });
    this.#outage = { since: earlier.since, until: Math.max(earlier.until, now + pause), probes, failure };
  }

  #tooSlow(): JudgeFailure {
    const { name, key } = this.#service;
    const fix = `Check that the server in ${key} is running and not overloaded.`;
    return new JudgeFailure('judge_timeout', `${name} did not answer in time. ${fix}`);
  }
}
