import type { LogEntry } from '../model/log.ts';

/** Smaller differences are not worth remembering. */
const PRECISION_MS = 20;
/** Far more outages and clock steps than can happen while a turn is open. */
const REMEMBERED = 8192;

/** Tells the wall time of a moment that the assembler gives in uptime, from the entries that were read. */
export class WallTime {
  /** From each of these uptimes on, the wall clock was that far ahead. */
  readonly #stretches: { from: number; ahead: number }[] = [];

  observe({ receivedAt, uptime }: Pick<LogEntry, 'receivedAt' | 'uptime'>): void {
    const ahead = receivedAt - uptime;
    if (Math.abs(ahead - (this.#stretches.at(-1)?.ahead ?? Infinity)) <= PRECISION_MS) return;
    if (this.#stretches.push({ from: uptime, ahead }) > 2 * REMEMBERED) this.#stretches.splice(0, REMEMBERED);
  }

  at(uptime: number): number {
    return uptime + (this.#stretches.findLast(({ from }) => from <= uptime) ?? this.#stretches[0]!).ahead;
  }
}
