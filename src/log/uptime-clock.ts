/** This much of each outage is counted, so that turns which were complete when it began still close. */
export const COUNTED_OUTAGE_MS = 250;
/** The longest that OTLP clients back off by default. One that is silent for longer has given up. */
const LONGEST_BACKOFF_MS = 30_000;

/** The system's two clocks, in milliseconds. */
export interface Clock {
  /** Since the epoch. An operator or NTP may set it back or ahead. */
  wall(): number;
  /** Since an arbitrary moment. Nothing can set it. */
  monotonic(): number;
}

export const SYSTEM_CLOCK: Clock = { wall: () => Date.now(), monotonic: () => performance.now() };

/**
 * Counts the time in which apps could send telemetry. A turn's wait for its late records is measured on it, so the
 * wait neither runs out while requests are refused nor depends on what the wall clock is set to.
 */
export class UptimeClock {
  readonly #clock: Clock;
  #uptime: number;
  #readAt: number;
  /** The stretch of monotonic time that is not counted. It ends in the future while requests are being refused. */
  #pause = { from: 0, to: 0 };

  constructor(uptime: number, clock: Clock = SYSTEM_CLOCK) {
    this.#clock = clock;
    this.#uptime = uptime;
    this.#readAt = clock.monotonic();
  }

  now(): number {
    const [from, to] = [this.#readAt, (this.#readAt = this.#clock.monotonic())];
    const paused = Math.max(0, Math.min(to, this.#pause.to) - Math.max(from, this.#pause.from));
    this.#uptime += to - from - paused;
    return Math.floor(this.#uptime);
  }

  /** Adds time that passed before this clock was started. */
  advance(ms: number): void {
    this.#uptime += ms;
  }

  /** Stops the clock until a request is accepted again, or the sender can be taken to have given up. */
  refused(): void {
    this.now();
    if (this.#pause.to <= this.#readAt) this.#pause.from = this.#readAt + COUNTED_OUTAGE_MS;
    this.#pause.to = this.#readAt + LONGEST_BACKOFF_MS;
  }

  accepted(): void {
    this.#pause.to = Math.min(this.#pause.to, this.#clock.monotonic());
  }
}
