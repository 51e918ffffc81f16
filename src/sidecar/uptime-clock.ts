/**
 * Arrival time without the stop before this process started. An app cannot send while the sidecar is down, so that
 * time must not count towards a turn's wait for the rest of its telemetry.
 */
export class UptimeClock {
  readonly #startedAt: number;
  /** The last arrival before this process started. */
  #stoppedAt: number;
  #isLive = false;
  #latest = 0;

  constructor(startedAt: number) {
    this.#startedAt = this.#stoppedAt = startedAt;
  }

  /** Never falls, even when the system's clock is set back. */
  fromWallTime(time: number): number {
    if (time < this.#startedAt && !this.#isLive) this.#stoppedAt = time;
    else this.#isLive = true;
    this.#latest = Math.max(this.#latest, this.#isLive ? time - (this.#startedAt - this.#stoppedAt) : time);
    return this.#latest;
  }

  toWallTime(time: number): number {
    return time > this.#stoppedAt ? time + (this.#startedAt - this.#stoppedAt) : time;
  }
}
