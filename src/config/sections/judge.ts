import { z } from 'zod';
import { entraKeys, httpUrl, numeric } from '../scalars.ts';
import { judgeBudgetKeys } from './judge-budget.ts';

export const judgeSchema = z.strictObject({
  base_url: httpUrl.optional().describe('An OpenAI-compatible endpoint.'),
  model: z.string().min(1).optional().describe('The model, or on Azure the deployment name.'),
  api_key: z.string().optional().describe('Sent to `base_url` only.'),
  ...entraKeys,
  concurrency: numeric(z.int().positive()).prefault(32).describe('The most calls in flight.'),
  ...judgeBudgetKeys,
});

export type JudgeConfig = z.output<typeof judgeSchema>;
