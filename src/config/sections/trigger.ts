import { z } from 'zod';

export const triggerSchema = z.union(
  [
    z.literal('continuous'),
    z.strictObject({
      frequency: z.enum(['minute', 'hour', 'day', 'week', 'month']),
      interval: z.int().positive().default(1),
    }),
    z.strictObject({ cron: z.string(), time_zone: z.string().default('UTC') }),
  ],
  { error: 'Expected `continuous`, {frequency, interval} or {cron}' },
);

export type Trigger = z.output<typeof triggerSchema>;
