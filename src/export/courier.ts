import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs } from '../net/retry.ts';
import type { Signal } from '../model/log.ts';
import type { Accepted, Destination, DropReason, Failure, Parcel, Reply } from './destination.ts';
import type { Tally } from './tally.ts';

/** Finds a few bad records among thousands. Past this, what is left of a batch is set aside in one piece. */
const SPLITS_PER_BATCH = 48;
/** A server that fails at random gives this many strikes in a row less than once in a million. */
const STRIKES = 10;
/** An outage is looked at every 8 s at most; only a wrong setting or a quota earns the longest wait. */
const OUTAGE_BACKOFF_STEPS = 5;

/** What the destination has lately done with one signal's records. */
interface Evidence {
  accepted: number;
  firstAttempts: number;
  wasFirstAttemptAccepted: boolean;
}

/** One batch's way through splits and retries. */
interface Journey {
  abort: AbortSignal;
  splitsLeft: number;
}

/**
 * Retry, for every destination. A parcel is given up only on evidence that the fault is its own: the destination
 * takes other requests while it refuses this one. Without that, the parcel is held and so stays in the log.
 */
export class Courier {
  readonly #destination: Destination;
  readonly #tally: Tally;
  readonly #evidence = new Map<Signal, Evidence>();
  #pausedUntil = 0;
  #bytesSetAsideInARow = 0;

  constructor(destination: Destination, tally: Tally) {
    this.#destination = destination;
    this.#tally = tally;
    for (const signal of destination.signals) {
      this.#evidence.set(signal, { accepted: 0, firstAttempts: 0, wasFirstAttemptAccepted: false });
    }
  }

  /** Resolves once every record is delivered or counted as dropped. Rejects when `abort` ends the attempt first. */
  deliver(parcel: Parcel, abort: AbortSignal): Promise<void> {
    return this.#deliver(parcel, { abort, splitsLeft: SPLITS_PER_BATCH }, true);
  }

  async #deliver(parcel: Parcel, journey: Journey, isWhole: boolean): Promise<void> {
    const { abort } = journey;
    const evidence = this.#evidence.get(parcel.signal)!;
    let before = { ...evidence };
    let isSuspect = !isWhole;
    let strikes = 0;
    for (let attempt = 0; ; attempt++) {
      const reply = await this.#send(parcel, abort);
      if (isWhole && attempt === 0) {
        before.firstAttempts = ++evidence.firstAttempts;
        evidence.wasFirstAttemptAccepted = reply.kind === 'accepted';
      }
      const tookOthers = evidence.accepted > before.accepted;
      const hadFirstAttempts = evidence.firstAttempts > before.firstAttempts;
      before = { ...evidence };

      if (reply.kind === 'accepted') {
        await this.#settle(parcel, reply, abort);
        if (!reply.rest) return;
        parcel = reply.rest;
      } else if (reply.kind === 'too_large' || reply.kind === 'refused') {
        const halves = reply.kind === 'too_large' ? parcel.halves() : undefined;
        if (halves) return this.#deliverInTurn(halves, journey);
        // Refused both before and after something else was taken, so it is not an outage that has just ended.
        const wasSuspect = isSuspect;
        isSuspect = await this.#takesOthers(parcel.signal, tookOthers && attempt > 0, abort);
        if (isSuspect && wasSuspect) return this.#isolate(parcel, reply, journey);
        if (isSuspect) continue;
      } else if (await this.#destination.lacks?.(parcel.signal, reply, abort)) {
        return this.#giveUp(parcel, 'signal_unsupported', abort);
      } else if (reply.kind !== 'throttled') {
        // A record can crash a server, or draw a 403 from a firewall. Only real traffic tells that from an outage.
        // A server with a full queue or a dead database still accepts an empty probe.
        if (hadFirstAttempts) strikes = evidence.wasFirstAttemptAccepted ? strikes + 1 : 0;
        if (strikes === STRIKES) return this.#giveUp(parcel, 'always_failing', abort);
        const isWorthSplitting = isWhole ? attempt >= 3 : attempt >= 1 && tookOthers;
        const halves = isWorthSplitting && this.#split(parcel, journey);
        if (halves) return this.#deliverAtOnce(halves, journey);
      }

      if (reply.waitMs) this.#pausedUntil = Math.max(this.#pausedUntil, Date.now() + reply.waitMs);
      const isBrief = reply.kind === 'unavailable' || reply.kind === 'accepted' || reply.waitMs !== undefined;
      const waitMs = backoffMs(isBrief ? Math.min(attempt, OUTAGE_BACKOFF_STEPS) : attempt);
      await sleep(waitMs, undefined, { signal: abort });
    }
  }

  async #send(parcel: Parcel, abort: AbortSignal): Promise<Reply> {
    while (this.#pausedUntil > Date.now()) await sleep(this.#pausedUntil - Date.now(), undefined, { signal: abort });
    const reply = await parcel.send(abort);
    if (reply.kind === 'accepted') return reply;
    abort.throwIfAborted();
    this.#tally.failed(reply);
    return reply;
  }

  async #settle(parcel: Parcel, { losses = [], rest }: Accepted, abort: AbortSignal): Promise<void> {
    for (const loss of losses) await this.#tally.lost(parcel.signal, loss, abort);
    const items = losses.reduce((left, loss) => left - loss.items, parcel.items - (rest?.items ?? 0));
    if (items === 0) return;
    this.#tally.delivered(parcel.signal, items);
    this.#evidence.get(parcel.signal)!.accepted++;
    this.#bytesSetAsideInARow = 0;
  }

  async #takesOthers(signal: Signal, tookOthers: boolean, abort: AbortSignal): Promise<boolean> {
    if (tookOthers) return true;
    // A server that accepts probes and nothing else must not push records out of the far end of the folder.
    if (this.#bytesSetAsideInARow > this.#tally.setAside.maxBytes / 2) return false;
    return (await this.#destination.probe(signal, abort)).kind === 'accepted';
  }

  /** Delivers the good records of a refused parcel, and sets the bad ones aside. */
  async #isolate(parcel: Parcel, { kind, losses }: Failure, journey: Journey): Promise<void> {
    if (losses) {
      for (const loss of losses) {
        await this.#tally.lost(parcel.signal, loss, journey.abort);
        if (loss.reason !== 'too_old') this.#bytesSetAsideInARow += loss.otlp?.length ?? 0;
      }
      return;
    }
    const halves = this.#split(parcel, journey);
    if (halves) return this.#deliverInTurn(halves, journey);
    this.#bytesSetAsideInARow += parcel.toOtlp().length;
    return this.#giveUp(parcel, kind === 'too_large' ? 'too_large' : 'refused', journey.abort);
  }

  #split(parcel: Parcel, journey: Journey): Parcel[] | undefined {
    const halves = journey.splitsLeft > 0 ? parcel.halves() : undefined;
    if (halves) journey.splitsLeft--;
    return halves;
  }

  async #deliverInTurn(parcels: Parcel[], journey: Journey): Promise<void> {
    for (const parcel of parcels) await this.#deliver(parcel, journey, false);
  }

  async #deliverAtOnce(parcels: Parcel[], journey: Journey): Promise<void> {
    await Promise.all(parcels.map((parcel) => this.#deliver(parcel, journey, false)));
  }

  async #giveUp(parcel: Parcel, reason: DropReason, abort: AbortSignal): Promise<void> {
    const otlp = parcel.toOtlp();
    if (otlp.length > 0) await this.#tally.lost(parcel.signal, { reason, items: parcel.items, otlp }, abort);
  }
}
