import { MINUTE_MS } from '../../model/time.ts';

const LIFETIME_MS = 5 * MINUTE_MS;
const MOST_USES = 20;

/**
 * Remembers how much judged text fits each model's context, which saves a refused call for each long turn. A limit soon
 * expires, in case it was wrong or the context has been raised.
 */
export class PromptLimits {
  readonly #limits = new Map<string, { room: number; until: number; usesLeft: number }>();

  roomOf(model: string): number {
    const limit = this.#limits.get(model);
    return limit && limit.usesLeft > 0 && Date.now() < limit.until ? limit.room : Infinity;
  }

  learn(model: string, room: number): void {
    this.#limits.set(model, { room, until: Date.now() + LIFETIME_MS, usesLeft: MOST_USES });
  }

  /** Counts a turn that was shortened for the limit. */
  use(model: string): void {
    const limit = this.#limits.get(model);
    if (limit) limit.usesLeft--;
  }
}
