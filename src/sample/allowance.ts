const SLOTS = 60;
const RECENT_SLOTS = 10;

export interface AllowanceState {
  /** Which window `spent` belongs to, counted from the epoch. */
  window: number;
  spent: number;
  /** The slot that the last of `arrivals` belongs to. */
  slot: number;
  /** How many turns asked for the judge in each sixtieth of the trailing window, oldest first. */
  arrivals: number[];
}

const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);

/** One limit on spending: so much per clock hour, or per UTC day. */
export class Allowance {
  readonly state: AllowanceState;
  readonly #windowMs: number;
  #halfFullAt = -Infinity;

  constructor(windowMs: number, saved?: AllowanceState) {
    this.#windowMs = windowMs;
    this.state = saved ?? { window: 0, spent: 0, slot: 0, arrivals: Array.from({ length: SLOTS }, () => 0) };
  }

  spent(now: number): number {
    this.#advance(now);
    return this.state.spent;
  }

  spend(amount: number, now: number): void {
    this.state.spent = this.spent(now) + amount;
  }

  /**
   * Counts a turn that asks for the judge, where a window affords `capacity` turns, and says how long to put off
   * deciding on it.
   *
   * A burst that fits the budget and a surge that will overrun it start alike. So while demand climbs quickly through
   * the last quarter, decisions wait about twice as long as the rest would take to fill: a burst is then judged whole,
   * and a surge leaves that quarter to be spread over the window.
   */
  arrive(capacity: number, now: number): number {
    this.#advance(now);
    this.state.arrivals[SLOTS - 1]!++;
    const demand = sum(this.state.arrivals);
    if (demand <= Math.ceil(capacity / 2)) this.#halfFullAt = now;
    const climbMs = now - this.#halfFullAt;
    const isInDoubt = demand > Math.ceil(capacity * 0.75) && demand <= capacity && climbMs <= 300_000;
    return isInDoubt ? Math.min(Math.max(2 * climbMs, 250), 180_000) : 0;
  }

  /** The chance to give a turn, when `turnsLeft` of the window's `capacity` remain. */
  probability(capacity: number, turnsLeft: number, now: number): number {
    this.#advance(now);
    if (turnsLeft <= 0) return 0;
    const { arrivals } = this.state;
    const demand = sum(arrivals);
    if (demand <= Math.ceil(capacity)) return 1;
    // The recent pace decides, so that the chance follows traffic both up and down.
    const slotMs = this.#windowMs / SLOTS;
    const pace = sum(arrivals.slice(-RECENT_SLOTS)) / ((RECENT_SLOTS - 1) * slotMs + (now % slotMs));
    const expected = pace * (this.#windowMs - (now % this.#windowMs));
    return Math.min(1, turnsLeft / Math.max(expected, 1));
  }

  // Time only moves forward here, so setting the clock back does not refill the budget.
  #advance(now: number): void {
    const { state } = this;
    const slot = Math.floor((now * SLOTS) / this.#windowMs);
    if (slot <= state.slot) return;
    const passed = Math.min(slot - state.slot, SLOTS);
    state.arrivals = [...state.arrivals.slice(passed), ...Array.from({ length: passed }, () => 0)];
    state.slot = slot;
    const window = Math.floor(slot / SLOTS);
    if (window > state.window) Object.assign(state, { window, spent: 0 });
  }
}
