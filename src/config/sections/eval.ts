import { z } from 'zod';
import { flag, numeric } from '../scalars.ts';
import { historySourceSchema } from './history-source.ts';
import { resultsOverrideSchema } from './results.ts';
import { triggerSchema } from './trigger.ts';

export const evaluatorReferenceSchema = z.strictObject({
  evaluator: z.string().min(1).describe('`builtin.<name>`, or the name of a declared evaluator.'),
  name: z.string().min(1).optional().describe("The result's name; by default the evaluator's, without `builtin.`."),
  version: z.coerce.string().optional(),
  initialization_parameters: z.record(z.string(), z.unknown()).default({}),
  data_mapping: z.record(z.string(), z.string()).optional(),
});

const traceSourceSchema = z.strictObject({
  type: z.literal('traces'),
  service_name: z.string().optional(),
  agent_name: z.string().optional(),
  agent_version: z.coerce.string().optional(),
  filter: z.string().optional().describe('A CEL expression over the turn.'),
  max_traces: z.int().nonnegative().optional(),
  lookback_hours: z.int().min(0).max(87_600).optional(),
  start_time: z.iso.datetime({ offset: true }).optional(),
  end_time: z.iso.datetime({ offset: true }).optional(),
});

export const evalSchema = z.strictObject({
  name: z.string().min(1),
  description: z.string().optional(),
  dataset: z.string().optional(),
  source: z.discriminatedUnion('type', [traceSourceSchema, historySourceSchema]).optional(),
  target: z.strictObject({ type: z.enum(['agent', 'model']).default('agent'), name: z.string() }).optional(),
  sample_rate: numeric(z.number().min(0).max(1)).default(1).describe('The share of traces to score.'),
  evaluation_level: z.enum(['turn', 'conversation', 'operation']).default('turn'),
  trigger: triggerSchema.optional(),
  evaluators: z.array(evaluatorReferenceSchema).min(1),
  separate_calls: flag.optional().describe('Give each judge a call of its own.'),
  results: resultsOverrideSchema.optional(),
});

export type EvaluatorReference = z.output<typeof evaluatorReferenceSchema>;
export type TraceSource = z.output<typeof traceSourceSchema>;
export type EvalDefinition = z.output<typeof evalSchema>;

/** Whether the sidecar scores this eval's turns as they arrive. An azd file never starts spending by being loaded. */
export function isContinuous({ dataset, source, trigger }: EvalDefinition): boolean {
  if (dataset !== undefined || (source && source.type !== 'traces')) return false;
  if (trigger) return trigger === 'continuous';
  return [source?.max_traces, source?.lookback_hours, source?.start_time, source?.end_time].every(
    (bound) => bound === undefined,
  );
}
