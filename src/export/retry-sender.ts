import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs } from '../net/retry.ts';
import type { Signal } from '../model/log.ts';
import type { Accepted, Destination, DropReason, Failure, ExportRequest, Reply } from './destination.ts';
import type { DeliveryStats } from './delivery-stats.ts';

/** Enough splits to find a few bad records among thousands. After that, the rest of the batch is set aside whole. */
const SPLITS_PER_BATCH = 48;
/**
 * How often a request must fail while others succeed before it is blamed. Random failures do that under once in a
 * million.
 */
const STRIKES = 10;
/** During an outage, retry at least every 8 s. Only a wrong setting or a quota gets the longer default wait. */
const OUTAGE_BACKOFF = { longestMs: 8000 };

/** What the destination has lately done with one signal's records. */
interface Evidence {
  accepted: number;
  firstAttempts: number;
  wasFirstAttemptAccepted: boolean;
}

/** The state of one batch across its splits and retries. */
interface Delivery {
  abort: AbortSignal;
  splitsLeft: number;
}

/**
 * Retry, for every destination. A request is given up only on evidence that the fault is its own: the destination
 * takes other requests while it refuses this one. Without that, the request is held and so stays in the log.
 */
export class RetrySender {
  readonly #destination: Destination;
  readonly #stats: DeliveryStats;
  readonly #evidence = new Map<Signal, Evidence>();
  #pausedUntil = 0;
  #bytesSetAsideInARow = 0;

  constructor(destination: Destination, stats: DeliveryStats) {
    this.#destination = destination;
    this.#stats = stats;
    for (const signal of destination.signals) {
      this.#evidence.set(signal, { accepted: 0, firstAttempts: 0, wasFirstAttemptAccepted: false });
    }
  }

  /** Resolves once every record is delivered or counted as dropped. Rejects when `abort` ends the attempt first. */
  deliver(request: ExportRequest, abort: AbortSignal): Promise<void> {
    return this.#deliver(request, { abort, splitsLeft: SPLITS_PER_BATCH }, true);
  }

  async #deliver(request: ExportRequest, delivery: Delivery, isWhole: boolean): Promise<void> {
    const { abort } = delivery;
    const evidence = this.#evidence.get(request.signal)!;
    let before = { ...evidence };
    let isSuspect = !isWhole;
    let strikes = 0;
    for (let attempt = 0; ; attempt++) {
      const reply = await this.#send(request, abort);
      if (isWhole && attempt === 0) {
        before.firstAttempts = ++evidence.firstAttempts;
        evidence.wasFirstAttemptAccepted = reply.kind === 'accepted';
      }
      const tookOthers = evidence.accepted > before.accepted;
      const hadFirstAttempts = evidence.firstAttempts > before.firstAttempts;
      before = { ...evidence };

      if (reply.kind === 'accepted') {
        await this.#settle(request, reply, abort);
        if (!reply.rest) return;
        request = reply.rest;
      } else if (reply.kind === 'too_large' || reply.kind === 'refused') {
        const halves = reply.kind === 'too_large' ? request.halves() : undefined;
        if (halves) return this.#deliverInTurn(halves, delivery);
        // Blame the request only if it was refused both before and after another succeeded. Otherwise an outage may
        // just have ended.
        const wasSuspect = isSuspect;
        isSuspect = await this.#takesOthers(request.signal, tookOthers && attempt > 0, abort);
        if (isSuspect && wasSuspect) return this.#isolate(request, reply, delivery);
        if (isSuspect) continue;
      } else if (await this.#destination.lacks?.(request.signal, reply, abort)) {
        return this.#giveUp(request, 'signal_unsupported', abort);
      } else if (reply.kind !== 'throttled') {
        // One record can crash a server or trip a firewall. Only the success of other real requests tells that from an
        // outage, because a server with a full queue or a dead database still accepts an empty probe.
        if (hadFirstAttempts) strikes = evidence.wasFirstAttemptAccepted ? strikes + 1 : 0;
        if (strikes === STRIKES) return this.#giveUp(request, 'always_failing', abort);
        const isWorthSplitting = isWhole ? attempt >= 3 : attempt >= 1 && tookOthers;
        const halves = isWorthSplitting && this.#split(request, delivery);
        if (halves) return this.#deliverAtOnce(halves, delivery);
      }

      if (reply.waitMs) this.#pausedUntil = Math.max(this.#pausedUntil, Date.now() + reply.waitMs);
      const isBrief = reply.kind === 'unavailable' || reply.kind === 'accepted' || reply.waitMs !== undefined;
      const waitMs = backoffMs(attempt, isBrief ? OUTAGE_BACKOFF : {});
      await sleep(waitMs, undefined, { signal: abort });
    }
  }

  async #send(request: ExportRequest, abort: AbortSignal): Promise<Reply> {
    while (this.#pausedUntil > Date.now()) await sleep(this.#pausedUntil - Date.now(), undefined, { signal: abort });
    const reply = await request.send(abort);
    if (reply.kind === 'accepted') return reply;
    abort.throwIfAborted();
    this.#stats.failed(reply);
    return reply;
  }

  async #settle(request: ExportRequest, { losses = [], rest }: Accepted, abort: AbortSignal): Promise<void> {
    for (const loss of losses) await this.#stats.lost(request.signal, loss, abort);
    const items = losses.reduce((left, loss) => left - loss.items, request.items - (rest?.items ?? 0));
    if (items === 0) return;
    this.#stats.delivered(request.signal, items);
    this.#evidence.get(request.signal)!.accepted++;
    this.#bytesSetAsideInARow = 0;
  }

  async #takesOthers(signal: Signal, tookOthers: boolean, abort: AbortSignal): Promise<boolean> {
    if (tookOthers) return true;
    // Stop setting records aside before the folder overflows. A server that accepts only probes would otherwise lose
    // them all.
    if (this.#bytesSetAsideInARow > this.#stats.setAside.maxBytes / 2) return false;
    return (await this.#destination.probe(signal, abort)).kind === 'accepted';
  }

  /** Delivers the good records of a refused request, and sets the bad ones aside. */
  async #isolate(request: ExportRequest, { kind, losses }: Failure, delivery: Delivery): Promise<void> {
    if (losses) {
      for (const loss of losses) {
        await this.#stats.lost(request.signal, loss, delivery.abort);
        if (loss.reason !== 'too_old') this.#bytesSetAsideInARow += loss.otlp?.length ?? 0;
      }
      return;
    }
    const halves = this.#split(request, delivery);
    if (halves) return this.#deliverInTurn(halves, delivery);
    this.#bytesSetAsideInARow += request.toOtlp().length;
    return this.#giveUp(request, kind === 'too_large' ? 'too_large' : 'refused', delivery.abort);
  }

  #split(request: ExportRequest, delivery: Delivery): ExportRequest[] | undefined {
    const halves = delivery.splitsLeft > 0 ? request.halves() : undefined;
    if (halves) delivery.splitsLeft--;
    return halves;
  }

  async #deliverInTurn(requests: ExportRequest[], delivery: Delivery): Promise<void> {
    for (const request of requests) await this.#deliver(request, delivery, false);
  }

  async #deliverAtOnce(requests: ExportRequest[], delivery: Delivery): Promise<void> {
    await Promise.all(requests.map((request) => this.#deliver(request, delivery, false)));
  }

  async #giveUp(request: ExportRequest, reason: DropReason, abort: AbortSignal): Promise<void> {
    const otlp = request.toOtlp();
    if (otlp.length > 0) await this.#stats.lost(request.signal, { reason, items: request.items, otlp }, abort);
  }
}
