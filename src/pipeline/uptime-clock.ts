/** This much of each gap in the log counts even while senders are shut out, so that complete turns still close. */
const COUNTED_MS = 250;
/** The longest that OTLP clients back off by default. One that is silent for longer has given up. */
const LONGEST_BACKOFF_MS = 30_000;
const REMEMBERED_SPELLS = 256;
/** At least `COUNTED_MS` apart, so together longer than a turn waits by default. */
const REMEMBERED_PAUSES = 8192;

/** The times in which requests were being turned away for want of room. */
export class RefusalSpells {
  readonly #spells: { from: number; to: number }[] = [];

  refused(time: number): void {
    const last = this.#spells.at(-1);
    if (last && last.to > time) last.to = time + LONGEST_BACKOFF_MS;
    else if (this.#spells.push({ from: time, to: time + LONGEST_BACKOFF_MS }) > REMEMBERED_SPELLS) this.#spells.shift();
  }

  accepted(time: number): void {
    const last = this.#spells.at(-1);
    if (last && last.to > time) last.to = time;
  }

  /** How much of this stretch they cover. */
  within(from: number, to: number): number {
    let covered = 0;
    for (let at = this.#spells.length - 1; at >= 0 && this.#spells[at]!.to > from; at--) {
      covered += Math.max(0, Math.min(to, this.#spells[at]!.to) - Math.max(from, this.#spells[at]!.from));
    }
    return covered;
  }
}

/**
 * Arrival time without the stretches in which an app could not send, since those must not count towards a turn's wait
 * for the rest of its telemetry: while requests were refused, and while the sidecar was down.
 *
 * The log does not say when earlier processes were down, so every gap from before this one started is taken for such a
 * stretch. That can only lengthen a wait, and the turns that did time out are in the store and stay closed.
 */
export class UptimeClock {
  readonly #startedAt: number;
  readonly #refusals: RefusalSpells | undefined;
  /** From each of these readings on, the clock is that far behind the wall's. */
  readonly #pauses: { from: number; behind: number }[] = [];
  #wallTime: number | undefined;
  #behind = 0;
  #leftToCount = COUNTED_MS;

  constructor(startedAt: number, refusals?: RefusalSpells) {
    this.#startedAt = startedAt;
    this.#refusals = refusals;
  }

  /** The reading at an entry's arrival. */
  fromWallTime(receivedAt: number): number {
    const now = this.read(receivedAt);
    this.#leftToCount = COUNTED_MS;
    return now;
  }

  /** The reading between arrivals. It never falls, even when the system's clock is set back. */
  read(time: number): number {
    const from = this.#wallTime ?? time;
    const to = (this.#wallTime = Math.max(from, time));
    const liveFrom = Math.min(Math.max(from, this.#startedAt), to);
    const shutOut = liveFrom - from + (this.#refusals?.within(liveFrom, to) ?? 0);
    const counted = Math.min(shutOut, this.#leftToCount);
    this.#leftToCount -= counted;
    if (shutOut > counted) {
      this.#behind += shutOut - counted;
      const pause = { from: to - this.#behind, behind: this.#behind };
      if (this.#pauses.at(-1)?.from === pause.from) this.#pauses.pop();
      if (this.#pauses.push(pause) > 2 * REMEMBERED_PAUSES) this.#pauses.splice(0, REMEMBERED_PAUSES);
    }
    return to - this.#behind;
  }

  toWallTime(time: number): number {
    return time + (this.#pauses.findLast(({ from }) => from <= time)?.behind ?? 0);
  }
}
