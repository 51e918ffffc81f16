import { z } from 'zod';
import { duration, flag, size } from '../scalars.ts';

export const retentionSchema = z.strictObject({
  max_age: duration.prefault('24h').describe('How long delivered telemetry and all stored text are kept.'),
  max_size: size
    .prefault('2GiB')
    .describe('How much delivered telemetry and stored text is kept, as measured on disk.'),
  failures: duration
    .optional()
    .describe('How long the text of failed or disliked turns is kept, if longer than `max_age`.'),
  scores: duration.prefault('90d').describe('How long scores are kept, without their text.'),
});

export const indexSchema = z.strictObject({
  search: flag.default(true).describe('Whether questions and answers can be searched for a phrase.'),
  topics: flag.default(true).describe('Whether turns are grouped by what the user asked about.'),
});

export const backlogSchema = z.strictObject({
  max_size: size.prefault('4GiB').describe('How much telemetry may wait for delivery, as measured on disk.'),
});

export type IndexConfig = z.output<typeof indexSchema>;
export type RetentionConfig = z.output<typeof retentionSchema>;
