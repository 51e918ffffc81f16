import { z } from 'zod';
import { httpUrl } from '../scalars.ts';

export const selfTracingSchema = z.strictObject({
  endpoint: httpUrl.describe('The base URL of an OTLP/HTTP receiver, which may be this sidecar.'),
  headers: z.record(z.string(), z.string()).default({}).describe('Sent with every request.'),
});

export type SelfTracingConfig = z.output<typeof selfTracingSchema>;
