import type { ConversationsConfig } from '../config/sections/assembly.ts';

/** Beyond this a conversation closes and the next one begins, since a judge could not read it whole anyway. */
const MOST_TURNS = 500;

/** The key includes the service, because two services may both number their conversations from 1. */
export function conversationKey(of: { evalName: string; serviceName: string; conversationId: string | null }): string {
  return `${of.evalName}\0${of.serviceName}\0${of.conversationId}`;
}

/**
 * Holds turns until their conversation ends. Where it ends follows from when its turns were received, and not from
 * when they were added or looked at, so a backlog is cut into the same conversations as live traffic.
 */
export class ConversationHolder<Held extends { receivedAt: number }> {
  readonly #limits: ConversationsConfig;
  readonly #starts: readonly number[];
  /** Each in the order of `receivedAt`, and never empty. */
  readonly #open = new Map<string, Held[]>();

  /** `starts` are the sidecar's start times, in order. A pause that spans a restart counts only from that restart. */
  constructor(limits: ConversationsConfig, starts: readonly number[] = []) {
    this.#limits = limits;
    this.#starts = starts;
  }

  get size(): number {
    return this.#open.size;
  }

  add(key: string, held: Held): void {
    const turns = this.#open.get(key);
    if (turns) turns.splice(turns.findLastIndex(({ receivedAt }) => receivedAt <= held.receivedAt) + 1, 0, held);
    else this.#open.set(key, [held]);
  }

  hasDue(now: number): boolean {
    return this.#open.values().some((turns) => this.#endedCount(turns, now) > 0);
  }

  /** Removes each ended conversation as it is given. Every turn received up to `now` must have been added. */
  *takeDue(now: number): Generator<Held[]> {
    for (const [key, turns] of this.#open) {
      for (let count; (count = this.#endedCount(turns, now)) > 0;) {
        if (count === turns.length) this.#open.delete(key);
        yield turns.splice(0, count);
      }
    }
  }

  /** The turns that are held under each key, with when their first conversation ends if no more come. */
  held(): { turns: Held[]; end: number }[] {
    return [...this.#open.values()].map((turns) => ({ turns, end: this.#first(turns).end }));
  }

  /** How many of `turns` make up their first conversation, or 0 if it had not ended by `now`. */
  #endedCount(turns: Held[], now: number): number {
    if (turns.length === 0) return 0;
    const { count, end } = this.#first(turns);
    return end <= now ? count : 0;
  }

  #first(turns: Held[]): { count: number; end: number } {
    const { idle, max_age: maxAge } = this.#limits;
    for (let count = 1; ; count++) {
      const { receivedAt } = turns[count - 1]!;
      const nextAt = turns[count]?.receivedAt ?? Infinity;
      const idleAt = Math.max(receivedAt, this.#starts.findLast((start) => start <= nextAt) ?? 0) + idle;
      const end = count === MOST_TURNS ? receivedAt : Math.min(idleAt, turns[0]!.receivedAt + maxAge);
      if (nextAt >= end) return { count, end };
    }
  }
}
