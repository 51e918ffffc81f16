import { z } from 'zod';
import { duration, numeric } from '../scalars.ts';

const price = numeric(z.number().nonnegative());

const count = numeric(z.int().nonnegative());
// Some calls must stay uniform, or a turn that looks fine would have no chance of being judged.
const targeted = numeric(z.number().min(0).max(0.9));

const budget = z
  .strictObject({
    turns_per_hour: count.prefault(100).describe('The most live turns judged in an hour.'),
    tokens_per_day: count.prefault(10_000_000).describe('The most tokens in a UTC day.'),
    usd_per_day: price.optional().describe('The most dollars in a UTC day. Needs `prices`.'),
    targeted: targeted
      .prefault(0.5)
      .describe('Above the budget, the share spent on suspicious turns. 0 is a plain random sample.'),
    prices: z
      .strictObject({ input: price, cached_input: price.optional(), output: price })
      .optional()
      .describe('Dollars per million tokens.'),
  })
  .refine(({ usd_per_day, prices }) => usd_per_day === undefined || prices, {
    path: ['usd_per_day'],
    error: 'A budget in dollars needs `prices: {input, output}` beside it, per million tokens.',
  });

export const evalBudgetSchema = z.strictObject({
  turns_per_hour: count.optional().describe("The most of this eval's turns judged in an hour."),
  tokens_per_day: count.optional().describe('The most tokens for this eval in a UTC day.'),
  usd_per_day: price.optional().describe("The most dollars for this eval in a UTC day. Needs its judge's `prices`."),
  targeted: targeted.optional().describe("The share spent on suspicious turns. By default, its judge's."),
});

/** The keys of `judge` that bound what live scoring spends and keeps waiting. */
export const judgeBudgetKeys = {
  budget: budget.prefault({}),
  max_waiting: numeric(z.int().positive()).prefault(10_000).describe('The most live turns waiting for the judge.'),
  max_wait: duration.prefault('15m').describe('How long a live turn waits for the judge before it is given up.'),
};

export type BudgetConfig = z.output<typeof budget>;
