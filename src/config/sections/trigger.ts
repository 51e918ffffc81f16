import { z } from 'zod';
import { numeric } from '../scalars.ts';

function isTimeZone(timeZone: string): boolean {
  try {
    return timeZone === 'UTC' || Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

export const isoTime = z.iso.datetime({ offset: true, error: 'Expected a time such as 2027-01-31T09:00:00Z' });

const keep_runs = numeric(z.int().positive())
  .optional()
  .describe('Deletes older runs of this trigger. By default all stay, without their text after `retention.max_age`.');

const recurrenceSchema = z.strictObject({
  frequency: z.enum(['minute', 'hour', 'day', 'week', 'month']).describe('The unit of `interval`.'),
  interval: numeric(z.int().min(1).max(1000)).prefault(1).describe('How many units one window lasts.'),
  start_time: isoTime
    .optional()
    .describe('A time that one window ends at. By default, intervals count from when the eval was created.'),
  keep_runs,
});

const cronSchema = z.strictObject({
  cron: z.string().min(1).max(200).describe('Five fields, or six with seconds first.'),
  time_zone: z
    .string()
    .refine(isTimeZone, { error: 'Expected an IANA time zone such as Europe/Amsterdam' })
    .default('UTC')
    .describe('The IANA time zone that `cron` is read in.'),
  keep_runs,
});

export const triggerSchema = z
  .union([z.literal('continuous'), recurrenceSchema, cronSchema], {
    error: 'Expected `continuous`, {frequency, interval} or {cron}',
  })
  .describe('Scores turns as they arrive, or a window of them at a time.');

export type Recurrence = z.output<typeof recurrenceSchema>;
export type RecurringTrigger = Recurrence | z.output<typeof cronSchema>;
