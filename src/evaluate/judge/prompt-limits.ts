import { MINUTE_MS } from '../../model/time.ts';

const LIFETIME_MS = 5 * MINUTE_MS;
const MOST_USES = 20;

/**
 * The room for judged text that each model's context has proved to have. It saves a refused call for each long turn.
 * A limit is soon forgotten, so that one which was wrong, or has been raised, shortens few turns.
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
