import { z } from 'zod';
import { duration, numeric, size } from '../scalars.ts';

export const assemblySchema = z.strictObject({
  quiet: duration.prefault('100ms').describe('How long a complete turn must be quiet before it closes.'),
  late_wait: duration.prefault('30s').describe('How long a turn waits for late content or a missing root.'),
  tool_wait: duration.prefault('15m').describe('How long a turn waits while a tool call is unanswered.'),
  max_open_traces: numeric(z.int().positive()).prefault(100_000).describe('The most traces held in memory.'),
  max_open_size: size.prefault('96MiB').describe('The most telemetry held in memory for open traces.'),
  max_spans_per_trace: numeric(z.int().positive()).prefault(20_000).describe('The most spans held for one trace.'),
});

export const conversationsSchema = z.strictObject({
  idle: duration.prefault('10m').describe('A conversation closes after this long without a turn.'),
  max_age: duration.prefault('4h').describe('A conversation closes at this age even if it goes on.'),
});

/** The loader adds the top-level `dimensions`, which every assembler needs. */
export type AssemblyConfig = z.output<typeof assemblySchema> & { dimensions?: readonly string[] };
export type ConversationsConfig = z.output<typeof conversationsSchema>;
