import { z } from 'zod';
import { duration, numeric, size } from '../scalars.ts';

const attribute = (holds: string): z.ZodOptional<z.ZodString> =>
  z.string().min(1).optional().describe(`The attribute that holds ${holds}.`);

const mappingSchema = z
  .strictObject({
    span: z.string().min(1).describe('The name of the span. `*` stands for any text.'),
    query: attribute("the user's question"),
    response: attribute('the answer'),
    system: attribute('the system prompt'),
    context: attribute('the retrieved documents'),
    conversation_id: attribute("the conversation's id"),
  })
  .refine(
    (mapping) => Object.keys(mapping).length > 1,
    'A mapping needs at least one of query, response, system, context and conversation_id.',
  );

export const assemblySchema = z.strictObject({
  quiet: duration.prefault('100ms').describe('How long a complete turn must be quiet before it closes.'),
  late_wait: duration.prefault('30s').describe('How long a turn waits for late content or a missing root.'),
  tool_wait: duration.prefault('15m').describe('How long a turn waits while a tool call is unanswered.'),
  max_open_traces: numeric(z.int().positive()).prefault(100_000).describe('The most traces held in memory.'),
  max_open_size: size.prefault('96MiB').describe('The most telemetry held in memory for open traces.'),
  max_spans_per_trace: numeric(z.int().positive()).prefault(20_000).describe('The most spans held for one trace.'),
  mappings: z.array(mappingSchema).prefault([]).describe('Which of your own attributes hold the texts of a turn.'),
});

export const conversationsSchema = z.strictObject({
  idle: duration.prefault('10m').describe('A conversation closes after this long without a turn.'),
  max_age: duration.prefault('4h').describe('A conversation closes at this age even if it goes on.'),
});

/** The loader adds the top-level `dimensions`, which every assembler needs. */
export type AssemblyConfig = z.output<typeof assemblySchema> & { dimensions?: readonly string[] };
export type MappingConfig = z.output<typeof mappingSchema>;
export type ConversationsConfig = z.output<typeof conversationsSchema>;
