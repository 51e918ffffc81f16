import { z } from 'zod';
import { httpUrl } from '../scalars.ts';

export const targetsSchema = z.record(
  z.string(),
  z.strictObject({ api: z.enum(['chat', 'responses']), base_url: httpUrl, model: z.string() }),
);
