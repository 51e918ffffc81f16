import type { BudgetConfig } from '../config/sections/judge-budget.ts';
import type { Usage } from '../model/result.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../model/time.ts';
import type { Turn } from '../model/turn.ts';
import { Allowance, type AllowanceState } from './allowance.ts';
import { BUDGET_SALT, drawForText } from './chance.ts';

const WINDOWS = { turns_per_hour: HOUR_MS, tokens_per_day: DAY_MS, usd_per_day: DAY_MS };

export type LimitName = keyof typeof WINDOWS;
type Amounts = Record<LimitName, number>;

export interface BudgetState {
  allowances: Partial<Record<LimitName, AllowanceState>>;
  /** Moving sums of what finished turns cost, whose ratio to `turns_per_hour` is the cost of one turn. */
  recent: Amounts;
}

export interface Decision {
  isAdmitted: boolean;
  probability: number;
  /** The limit that set the probability. */
  limit: LimitName;
}

/** A limit that keeps turns from the judge. */
export interface Shortage {
  limit: LimitName;
  /** A turn's chance of being judged; 0 where the limit is used up. */
  share: number;
  since: number;
  renewsAt: number;
}

/** A limit that set the last turn's chance is taken to hold for this long, if no other turn comes. */
const SHORTAGE_MS = 10 * MINUTE_MS;

/** Stands in for the cost of a turn until the provider has reported one. */
const FIRST_GUESS: Usage = { inputTokens: 2000, cachedInputTokens: 0, outputTokens: 200 };
const COST_MEMORY = 0.95;

/** Decides which turns the judge sees. Under every limit, all of them; above one, an even share that lasts its window. */
export class JudgeBudget {
  config: BudgetConfig;
  /** Admitted turns whose cost is not known yet. */
  unsettled: number = 0;
  readonly #allowances: Record<LimitName, Allowance>;
  #recent!: Amounts;
  #lastDecision: (Decision & { time: number }) | undefined;
  readonly #shortSince = new Map<LimitName, number>();

  constructor(config: BudgetConfig, saved?: BudgetState) {
    this.config = config;
    const allowance = (name: LimitName): Allowance => new Allowance(WINDOWS[name]);
    this.#allowances = {
      turns_per_hour: allowance('turns_per_hour'),
      tokens_per_day: allowance('tokens_per_day'),
      usd_per_day: allowance('usd_per_day'),
    };
    this.restore(saved);
  }

  /** Continues from a `state()`, which may be another sidecar's. */
  restore(saved: BudgetState | undefined): void {
    for (const name of Object.keys(WINDOWS) as LimitName[]) {
      Object.assign(this.#allowances[name].state, saved?.allowances[name] ?? new Allowance(WINDOWS[name]).state);
    }
    this.#recent = saved?.recent ?? { turns_per_hour: 0, tokens_per_day: 0, usd_per_day: 0 };
  }

  /** Counts a turn that needs the judge. Returns how many milliseconds to wait before calling `decide`. */
  arrive(now: number): number {
    return Math.max(
      ...this.#limits().map(({ name, amount, cost }) => this.#allowances[name].arrive(amount / cost, now)),
    );
  }

  /** An admitted turn must later be passed to `settle`. */
  decide(turn: Pick<Turn, 'traceId' | 'answerSpanId'>, now: number): Decision {
    let probability = 1;
    let limit: LimitName = 'turns_per_hour';
    for (const { name, amount, cost } of this.#limits()) {
      const allowance = this.#allowances[name];
      const owed = name === 'turns_per_hour' ? 0 : this.unsettled;
      const chance = allowance.probability(amount / cost, (amount - allowance.spent(now)) / cost - owed, now);
      if (chance < probability) [probability, limit] = [chance, name];
    }
    const isAdmitted = drawForText(turn.traceId + turn.answerSpanId, BUDGET_SALT) < probability;
    if (isAdmitted) {
      this.#allowances.turns_per_hour.spend(1, now);
      this.unsettled++;
    }
    this.#lastDecision = { isAdmitted, probability, limit, time: now };
    return { isAdmitted, probability, limit };
  }

  shortages(now: number): Shortage[] {
    const last = this.#lastDecision;
    return this.usage(now).flatMap(({ name, limit, spent }) => {
      const windowStart = now - (now % WINDOWS[name]);
      const isRecent = last?.limit === name && now - last.time < SHORTAGE_MS;
      // A limit that was used up is whole again in the next window, but traffic that is above it stays so.
      const isThinning = isRecent && last.probability < 1 && (last.probability > 0 || last.time >= windowStart);
      if (spent < limit && !isThinning) {
        this.#shortSince.delete(name);
        return [];
      }
      const since = this.#shortSince.get(name) ?? now;
      this.#shortSince.set(name, since);
      const share = spent < limit ? last!.probability : 0;
      return { limit: name, share, since, renewsAt: windowStart + WINDOWS[name] };
    });
  }

  /** The daily limit that calls already made have used up, if any. It stops even the turns that were admitted. */
  exhaustedLimit(now: number): LimitName | undefined {
    return this.#limits().find(
      ({ name, amount }) => name !== 'turns_per_hour' && this.#allowances[name].spent(now) >= amount,
    )?.name;
  }

  /** Counts one paid call. */
  spend(usage: Usage, now: number): void {
    const { tokens_per_day, usd_per_day } = this.#costOf([usage]);
    this.#allowances.tokens_per_day.spend(tokens_per_day, now);
    this.#allowances.usd_per_day.spend(usd_per_day, now);
  }

  /** Ends an admitted turn, and learns from its verdicts' usage what a turn costs. */
  settle(usages: Usage[]): void {
    this.unsettled--;
    const cost = this.#costOf(usages);
    if (cost.tokens_per_day === 0) return;
    for (const name of Object.keys(WINDOWS) as LimitName[])
      this.#recent[name] = this.#recent[name] * COST_MEMORY + cost[name];
  }

  usage(now: number): { name: LimitName; limit: number; spent: number }[] {
    return this.#limits().map(({ name, amount }) => ({
      name,
      limit: amount,
      spent: this.#allowances[name].spent(now),
    }));
  }

  state(): BudgetState {
    const allowances = Object.entries(this.#allowances).map(([name, { state }]) => [name, state]);
    return { allowances: Object.fromEntries(allowances), recent: this.#recent };
  }

  #costOf(usages: Usage[]): Amounts {
    const { input = 0, output = 0, cached_input: cached = input } = this.config.prices ?? {};
    const cost = { turns_per_hour: 1, tokens_per_day: 0, usd_per_day: 0 };
    for (const { inputTokens, cachedInputTokens, outputTokens } of usages) {
      cost.tokens_per_day += inputTokens + outputTokens;
      cost.usd_per_day +=
        ((inputTokens - cachedInputTokens) * input + cachedInputTokens * cached + outputTokens * output) / 1e6;
    }
    return cost;
  }

  /** The limits in force, each with what one turn costs in its unit. */
  #limits(): { name: LimitName; amount: number; cost: number }[] {
    const costs = this.#recent.turns_per_hour > 0 ? this.#recent : this.#costOf([FIRST_GUESS]);
    return (Object.keys(WINDOWS) as LimitName[]).flatMap((name) => {
      const amount = this.config[name];
      const cost = costs[name] / costs.turns_per_hour;
      return amount === undefined || cost === 0 ? [] : [{ name, amount, cost }];
    });
  }
}
