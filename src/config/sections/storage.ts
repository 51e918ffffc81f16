import { z } from 'zod';
import { duration, size } from '../scalars.ts';

export const retentionSchema = z.strictObject({
  max_age: duration.prefault('24h').describe('How long delivered telemetry and all stored text are kept.'),
  max_size: size
    .prefault('2GiB')
    .describe('How much delivered telemetry and stored text is kept, as measured on disk.'),
  scores: duration.prefault('90d').describe('How long scores are kept, without their text.'),
});

export const backlogSchema = z.strictObject({
  max_size: size.prefault('4GiB').describe('How much telemetry may wait for delivery, as measured on disk.'),
});

export type RetentionConfig = z.output<typeof retentionSchema>;
