import { z } from 'zod';
import { flag } from '../scalars.ts';

const shapes = z.array(z.enum(['span', 'event', 'trace'])).describe('The shapes that each result is exported in.');
const comment = flag.describe("Put the explanation in the `trace` shape's message.");

export const resultsSchema = z.strictObject({
  shapes: shapes.default(['span', 'event', 'trace']),
  comment: comment.prefault(false),
});

export const resultsOverrideSchema = z.strictObject({ shapes: shapes.optional(), comment: comment.optional() });

export type ResultsConfig = z.output<typeof resultsSchema>;
