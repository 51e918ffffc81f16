import { z } from 'zod';
import { duration, numeric } from '../scalars.ts';

const scaleOverrideSchema = z.strictObject({
  type: z.enum(['boolean', 'ordinal', 'continuous']).optional().describe('By default `continuous`.'),
  min: numeric(z.number()).optional().describe('By default 0.'),
  max: numeric(z.number()).optional().describe('By default 1.'),
  direction: z.enum(['increase', 'decrease']).optional().describe('Which way is better; by default `increase`.'),
  threshold: numeric(z.number()).optional().describe('The worst score that passes; by default the middle.'),
});

/** The keys of an evaluator declared with `module` or `command`. */
export const externalEvaluatorKeys = {
  inputs: z
    .array(z.string().min(1))
    .optional()
    .describe('For a module or command: the fields without which a turn is skipped. By default `response`.'),
  scale: scaleOverrideSchema.optional().describe('For a module or command: the range of its scores.'),
  timeout: duration.optional().describe('For a module or command: how long one turn may take. By default 30s.'),
  concurrency: numeric(z.int().min(1).max(64))
    .optional()
    .describe('For a module or command: the most processes, each scoring one turn at a time. By default 4.'),
};
