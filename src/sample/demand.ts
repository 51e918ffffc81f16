import { MINUTE_MS } from '../model/time.ts';

const SLOTS = 60;
const RECENT_SLOTS = 10;
/** Until demand passes this share of the capacity, nothing is held back. */
const FREE_SHARE = 0.75;
/** Traffic that has gone on for longer than this is a flow that will continue, and no longer a burst. */
const BURST_MINUTES = 5;
const SHORTEST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 3 * MINUTE_MS;

export interface DemandState {
  /** The slot that the last of `arrivals` belongs to, counted from the epoch. */
  slot: number;
  /** How many turns asked for the judge in each sixtieth of the trailing window, oldest first. */
  arrivals: number[];
  total: number;
  lastAt: number;
  /**
   * Tracks demand since it passed half the capacity: when that was, how many minutes had turns, and the start of the
   * last unbroken run.
   */
  climb: { since: number; minutes: number; unbrokenSince: number };
}

const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);

export function newDemand(): DemandState {
  const arrivals = Array.from({ length: SLOTS }, () => 0);
  return { slot: 0, arrivals, total: 0, lastAt: 0, climb: { since: 0, minutes: 0, unbrokenSince: 0 } };
}

/** One eval's traffic under one limit, and the share of it that makes the limit last its window. Amounts are in turns. */
export class Demand {
  readonly #state: DemandState;
  readonly #windowMs: number;
  readonly #now: number;

  /** Changes `state` in place. */
  constructor(state: DemandState, windowMs: number, now: number) {
    this.#state = state;
    this.#windowMs = windowMs;
    this.#now = now;
    const passed = Math.min(Math.floor((now * SLOTS) / windowMs) - state.slot, SLOTS);
    if (passed <= 0) return;
    state.arrivals = [...state.arrivals.slice(passed), ...Array.from({ length: passed }, () => 0)];
    state.total = sum(state.arrivals);
    state.slot = Math.floor((now * SLOTS) / windowMs);
  }

  /** Over the trailing window. */
  get total(): number {
    return this.#state.total;
  }

  /**
   * Counts a turn, and says how long to delay the decision on it. A burst that fits the budget and a surge that will
   * overrun it start alike. So while demand climbs quickly through the last quarter of the budget, a decision waits
   * about twice as long as that quarter would take to fill. A burst is then judged whole, and after a surge the quarter
   * is spread over the window.
   */
  arrive(turns: number, capacity: number): number {
    const [state, now] = [this.#state, this.#now];
    state.arrivals[SLOTS - 1]! += turns;
    const total = (state.total += turns);
    if (total <= Math.ceil(capacity / 2)) state.climb = { since: now, minutes: 0, unbrokenSince: now };
    if (now - state.lastAt > MINUTE_MS) state.climb.unbrokenSince = now;
    if (Math.floor(now / MINUTE_MS) > Math.floor(state.lastAt / MINUTE_MS)) state.climb.minutes++;
    state.lastAt = now;
    if (total <= Math.ceil(capacity * FREE_SHARE) || total > capacity || this.#isFlow(capacity)) return 0;
    return Math.min(Math.max(2 * (now - state.climb.unbrokenSince), SHORTEST_DELAY_MS), LONGEST_DELAY_MS);
  }

  /** The share of turns to judge, when `left` of the window's `capacity` remain. Above 0 as long as anything is left. */
  rate(capacity: number, left: number): number {
    if (left <= 0) return 0;
    // A flow that has reached the last quarter is paced by its forecast, or a slow climb would use everything up early.
    const isPaced = left <= capacity * (1 - FREE_SHARE) && this.#isFlow(capacity);
    if (this.total <= Math.ceil(capacity) && !isPaced) return 1;
    // The recent pace decides, so that the rate follows traffic both up and down.
    const { arrivals } = this.#state;
    const slotMs = this.#windowMs / SLOTS;
    const pace = sum(arrivals.slice(-RECENT_SLOTS)) / ((RECENT_SLOTS - 1) * slotMs + (this.#now % slotMs));
    // Expect at least as many turns as the latest slot had, however little of the window is left.
    const expected = Math.max(pace * (this.#windowMs - (this.#now % this.#windowMs)), arrivals.at(-1)!, 1);
    // Use the last of the budget slowly, because once it is gone no turn has any chance.
    return Math.min(1, Math.max(left - 1, left / 10) / expected);
  }

  #isFlow(capacity: number): boolean {
    const { since, minutes } = this.#state.climb;
    return this.#now - since > BURST_MINUTES * MINUTE_MS && minutes >= Math.min(BURST_MINUTES, capacity / 8);
  }
}
