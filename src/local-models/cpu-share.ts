/** How much of its share a quiet model may save up for a burst. */
const SAVED_FOR_MS = 20_000;
const FIRST_GUESS_MS = 50;
const LEAST_CHANCE = 1e-4;

/**
 * Keeps the models within a share of one core by sampling. CPU time builds up as credit, and each turn is charged what
 * it is expected to cost. Once half of the credit is gone, a turn's chance falls with what is left, and so settles
 * where use equals the share. The chance never depends on the turn itself, so weighting by it is unbiased.
 */
export class CpuShare {
  readonly #share: number;
  readonly #mostCreditMs: number;
  #creditMs: number;
  #costMs = FIRST_GUESS_MS;
  #at = -Infinity;

  constructor(share: number) {
    this.#share = share;
    this.#creditMs = this.#mostCreditMs = share * SAVED_FOR_MS;
  }

  /** The chance that the turn which arrives at `now` gets the model. */
  chance(now: number): number {
    this.charge(0, now);
    const chance = Math.min(1, Math.max(LEAST_CHANCE, (2 * this.#creditMs) / this.#mostCreditMs));
    this.#creditMs -= chance * this.#costMs;
    return chance;
  }

  /** Learns what a turn costs. */
  observe(cpuMs: number): void {
    this.#costMs += (cpuMs - this.#costMs) / 20;
  }

  /** Charges CPU time that was not spent on a sampled turn. */
  charge(cpuMs: number, now: number): void {
    this.#creditMs = Math.min(this.#mostCreditMs, this.#creditMs + (now - this.#at) * this.#share) - cpuMs;
    this.#at = now;
  }
}
