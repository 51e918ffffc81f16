import { z } from 'zod';
import { numeric } from '../scalars.ts';

export const modelsSchema = z.strictObject({
  dir: z
    .string()
    .optional()
    .describe('Where `turnmark models pull` keeps models. Default: TURNMARK_MODELS_DIR, or `models` in `data_dir`.'),
  cpu: numeric(z.number().positive().max(1))
    .default(0.25)
    .describe('The share of one core that models may use in the sidecar. Turns beyond it are sampled and weighted.'),
});

export type ModelsConfig = Required<z.output<typeof modelsSchema>> & { dir: string };
