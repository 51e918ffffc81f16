import { fairShare } from '../model/fair-share.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../model/time.ts';
import { Demand, newDemand, type DemandState } from './demand.ts';

export const WINDOWS = { turns_per_hour: HOUR_MS, tokens_per_day: DAY_MS, usd_per_day: DAY_MS };
export type LimitName = keyof typeof WINDOWS;

/** An eval with no traffic keeps this much of its equal share, since its turns may come later in the window. */
const RESERVED_SHARE = 0.5;
/**
 * The most of a limit that runs can take from live evals. Runs are never stopped, so they could otherwise take it all.
 */
const MOST_FOR_RUNS = 0.5;
/** After a limit has left out an eval's turn, the shortage is reported for this long, unless another turn comes. */
const SHORTAGE_MS = 10 * MINUTE_MS;
/** Shares of a turn are fractions, and their rounding errors must not cost or add a turn. */
const EPSILON = 1e-9;

interface Account {
  spent: number;
  demand: DemandState;
  /** Set while this limit decides the eval's rate. */
  thinning?: { rate: number; since: number; at: number } | undefined;
}

export interface LimitState {
  /** Which clock hour or UTC day the spending belongs to, counted from the epoch. */
  window: number;
  /** All that live evals spent, also those that have since been removed. */
  spent: number;
  spentByRuns: number;
  accounts: Record<string, Account>;
}

/** An eval that shares the limit. Its amounts are in the limit's unit. */
export interface Member {
  name: string;
  costOfTurn: number;
  /** The estimated cost of admitted turns that have not finished. */
  owed: number;
}

export interface Shortage {
  /** The config key of the limit, such as `judge.budget.tokens_per_day`. */
  subject: string;
  /** The lowest share of an eval's turns that is judged; 0 where the limit is used up. */
  share: number;
  since: number;
  renewsAt: number;
}

export interface LimitSetting {
  subject: string;
  name: LimitName;
  amount: number;
}

/**
 * One limit at one moment, shared fairly: each eval may use an equal part, and what one does not need goes to the
 * others. It changes `state` in place.
 */
export class SharedLimit<Setting extends LimitSetting> {
  readonly setting: Setting;
  readonly #state: LimitState;
  readonly #members: Member[];
  readonly #now: number;

  constructor(setting: Setting, state: LimitState, members: Member[], now: number) {
    this.setting = setting;
    this.#state = state;
    this.#members = members;
    this.#now = now;
    // Windows only move forward, so setting the clock back does not refill the budget.
    const window = Math.floor(now / WINDOWS[setting.name]);
    if (window <= state.window) return;
    Object.assign(state, { window, spent: 0, spentByRuns: 0 });
    for (const [name, account] of Object.entries(state.accounts)) {
      account.spent = 0;
      if (account.thinning?.rate === 0) account.thinning = undefined;
      if (now - account.demand.lastAt > WINDOWS[setting.name]) delete state.accounts[name];
    }
  }

  get spent(): number {
    return Number((this.#state.spent + this.#state.spentByRuns).toFixed(9));
  }

  get isUsedUp(): boolean {
    return this.#left() < (this.setting.name === 'turns_per_hour' ? 1 - EPSILON : EPSILON);
  }

  /** Counts `turns` of an eval's traffic. Returns how many milliseconds to wait before asking for its rate. */
  arrive(evalName: string, turns: number): number {
    return this.#demandOf(evalName).arrive(turns, this.#shareOf(evalName).capacity);
  }

  rate(evalName: string): number {
    const { capacity, left } = this.#shareOf(evalName);
    return this.isUsedUp ? 0 : this.#demandOf(evalName).rate(capacity, left);
  }

  hasSpentItsShare(evalName: string): boolean {
    const { capacity } = this.#shareOf(evalName);
    const { costOfTurn } = this.#members.find(({ name }) => name === evalName)!;
    return this.isUsedUp || this.#accountOf(evalName).spent >= (capacity - 2 * EPSILON) * costOfTurn;
  }

  /** Records the rate that this limit forced on an eval; 1 where it forced none. */
  noteRate(evalName: string, rate: number): void {
    const account = this.#accountOf(evalName);
    const since = this.#recentThinning(account)?.since ?? this.#now;
    account.thinning = rate < 1 ? { rate, since, at: this.#now } : undefined;
  }

  spend(evalName: string, amount: number): void {
    this.#accountOf(evalName).spent += amount;
    this.#state.spent += amount;
  }

  spendOnRuns(amount: number): void {
    this.#state.spentByRuns += amount;
  }

  shortage(): Shortage | undefined {
    const accounts = this.#members.map(({ name }) => this.#accountOf(name));
    const thinning = accounts.flatMap((account) => this.#recentThinning(account) ?? []);
    if (accounts.length === 0 || (!this.isUsedUp && thinning.length === 0)) return undefined;
    const lastTurnAt = Math.max(...accounts.map(({ demand }) => demand.lastAt)) || this.#now;
    return {
      subject: this.setting.subject,
      share: this.isUsedUp ? 0 : Math.min(...thinning.map(({ rate }) => rate)),
      since: Math.min(lastTurnAt, ...thinning.map(({ since }) => since)),
      renewsAt: (this.#state.window + 1) * WINDOWS[this.setting.name],
    };
  }

  #recentThinning({ thinning }: Account): Account['thinning'] {
    return thinning && this.#now - thinning.at < SHORTAGE_MS ? thinning : undefined;
  }

  #left(): number {
    const { amount } = this.setting;
    return amount - Math.min(this.#state.spentByRuns, amount * MOST_FOR_RUNS) - this.#state.spent;
  }

  /** How many turns the window affords an eval, and how many of those are left. */
  #shareOf(evalName: string): { capacity: number; left: number } {
    const members = this.#members;
    const own = members.find(({ name }) => name === evalName)!;
    if (own.costOfTurn === 0) return { capacity: Infinity, left: Infinity };
    const usedBy = ({ name, owed }: Member): number => this.#accountOf(name).spent + owed;
    const unspent = this.#left() - members.reduce((sum, { owed }) => sum + owed, 0);
    const available = members.reduce((sum, member) => sum + usedBy(member), unspent);
    const reserve = (RESERVED_SHARE * available) / members.length;
    const claims = members.map((member) =>
      member === own
        ? Infinity
        : Math.max(usedBy(member), this.#demandOf(member.name).total * member.costOfTurn, reserve),
    );
    const left = Math.min(fairShare(claims, available) - usedBy(own), unspent);
    // An eval that is past its share keeps a small chance for as long as anything is left.
    const least = Math.min(own.costOfTurn, unspent);
    return { capacity: (usedBy(own) + left) / own.costOfTurn + EPSILON, left: Math.max(left, least) / own.costOfTurn };
  }

  #accountOf(evalName: string): Account {
    // The prefix keeps a name such as `constructor` from meaning anything else.
    return (this.#state.accounts[`eval ${evalName}`] ??= { spent: 0, demand: newDemand() });
  }

  #demandOf(evalName: string): Demand {
    return new Demand(this.#accountOf(evalName).demand, WINDOWS[this.setting.name], this.#now);
  }
}
