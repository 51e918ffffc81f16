import { z } from 'zod';
import { duration, numeric } from '../scalars.ts';

const price = numeric(z.number().nonnegative());

const budget = z
  .strictObject({
    turns_per_hour: numeric(z.int().nonnegative()).prefault(100).describe('The most live turns judged in an hour.'),
    tokens_per_day: numeric(z.int().nonnegative()).prefault(10_000_000).describe('The most tokens in a UTC day.'),
    usd_per_day: price.optional().describe('The most dollars in a UTC day. Needs `prices`.'),
    prices: z
      .strictObject({ input: price, cached_input: price.optional(), output: price })
      .optional()
      .describe('Dollars per million tokens.'),
  })
  .refine(({ usd_per_day, prices }) => usd_per_day === undefined || prices, {
    path: ['usd_per_day'],
    error: 'A budget in dollars needs `prices: {input, output}` beside it, per million tokens.',
  });

/** The keys of `judge` that bound what live scoring spends and keeps waiting. */
export const judgeBudgetKeys = {
  budget: budget.prefault({}),
  max_waiting: numeric(z.int().positive()).prefault(10_000).describe('The most live turns waiting for the judge.'),
  max_wait: duration.prefault('15m').describe('How long a live turn waits for the judge before it is given up.'),
};

export type BudgetConfig = z.output<typeof budget>;
