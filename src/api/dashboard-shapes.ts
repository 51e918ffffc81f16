import { z } from 'zod';
import { feedbackShape } from './insights-shapes.ts';

const time = z.number().describe('Milliseconds since the epoch.');

export const rangeName = z.enum(['15m', '1h', '24h', '7d', '30d', '90d']);
export const dimension = z.enum(['service_name', 'agent_name', 'agent_version', 'model']);
export const mark = z.enum(['right', 'wrong']);

const scale = z.object({
  type: z.enum(['boolean', 'ordinal', 'continuous']),
  min: z.number(),
  max: z.number(),
  direction: z.enum(['increase', 'decrease']),
  threshold: z.number(),
});

const figures = z.object({
  passed: z.int(),
  failed: z.int(),
  errored: z.int(),
  skipped: z.int(),
  inapplicable: z.int().describe('The part of `skipped` to which the evaluator does not apply.'),
  pending: z.int().describe('Results that are still being worked on. They count against coverage.'),
  pass_rate: z.number().nullable().describe('Weighted by sampling probability; null when nothing was scored.'),
  interval: z.object({ low: z.number(), high: z.number() }).nullable().describe('The 95% interval.'),
  mean: z.number().nullable(),
  coverage: z.number().nullable().describe('Scored over all results but the inapplicable ones.'),
});

const points = z.array(z.number().nullable());
const trend = figures.extend({
  series: z
    .object({ pass_rate: points, low: points, high: points, mean: points, scored: z.array(z.int()) })
    .describe('One value for each of `times`.'),
});

const evaluatorTrend = trend.extend({
  name: z.string(),
  scale,
  judge_model: z.string().nullable(),
  versions: z.int().describe('How many configurations of this evaluator the figures mix.'),
  lag_ms: z.number().nullable().describe("The mean time from a turn's last record to its score."),
  tokens: z.number(),
  groups: z.array(trend.extend({ value: z.string().nullable().describe('Null stands for all other values.') })),
});

export const overviewShape = z.object({
  range: rangeName,
  times: z.array(time).describe('Where each step starts.'),
  to: time.nullable().describe('Where the last step ends; null for a range that ends now.'),
  step_ms: z.number(),
  has_tokens: z.boolean().describe('False where single results were added up, since those do not keep their tokens.'),
  last_turn_at: time.nullable().describe('When the newest turn arrived, in any range.'),
  split_values: z.array(z.string()).describe('The busiest values of the split, which have groups of their own.'),
  totals: figures,
  evals: z.array(z.object({ name: z.string(), evaluators: z.array(evaluatorTrend) })),
  unscored: z.array(z.object({ status: z.enum(['skipped', 'errored']), reason: z.string(), count: z.int() })),
  missing_content: z
    .array(z.object({ service_name: z.string(), detail: z.string(), last_at: time }))
    .describe('Services whose turns came without content, each with the switch that captures it.'),
});

export const choicesShape = z.object({
  evals: z.array(z.object({ name: z.string(), evaluators: z.array(z.string()) })),
  sources: z.record(dimension, z.array(z.string())),
  dimensions: z.record(z.string(), z.array(z.string())).describe('The declared dimensions, with their recent values.'),
});

const resultStatus = z.enum(['passed', 'failed', 'errored', 'skipped', 'pending']);

const turnHead = z.object({
  id: z.int(),
  trace_id: z.string(),
  level: z.enum(['turn', 'conversation', 'operation']),
  service_name: z.string(),
  agent_name: z.string(),
  agent_version: z.string(),
  model: z.string(),
  received_at: time,
  conversation_id: z.string().nullable(),
  user: z.string().nullable(),
  topic: z.object({ id: z.string(), name: z.string() }).nullable(),
  dimensions: z.record(z.string(), z.string()),
  feedback: z.array(feedbackShape),
});

export const turnSummaryShape = turnHead.extend({
  query: z.string().nullable().describe('The start of it; null where no text is stored. Likewise `response`.'),
  response: z.string().nullable(),
  results: z.array(z.object({ eval: z.string(), name: z.string(), status: resultStatus, code: z.string().nullable() })),
});

const message = z.object({
  role: z.enum(['system', 'user', 'assistant', 'tool']),
  parts: z.array(
    z.discriminatedUnion('type', [
      z.object({ type: z.literal('text'), text: z.string() }),
      z.object({ type: z.literal('tool_call'), id: z.string().nullable(), name: z.string(), arguments: z.unknown() }),
      z.object({ type: z.literal('tool_result'), id: z.string().nullable(), result: z.unknown() }),
      z.object({ type: z.literal('media'), modality: z.string() }),
    ]),
  ),
});

const content = z.object({
  system: z.string().nullable(),
  history: z.array(message),
  query: z.string().nullable(),
  steps: z.array(message),
  response: z.string().nullable(),
  context: z.array(z.string()),
  tool_calls: z.array(
    z.object({
      id: z.string().nullable(),
      name: z.string(),
      arguments: z.unknown(),
      result: z.unknown(),
      failed: z.boolean(),
    }),
  ),
  tool_definitions: z.array(
    z.object({ name: z.string(), description: z.string().nullable(), parameters: z.unknown() }),
  ),
});

const turnResult = z.object({
  id: z.string(),
  eval: z.string(),
  name: z.string(),
  status: resultStatus,
  score: z.number().nullable(),
  scale,
  explanation: z.string().describe('Or why there is no score. Empty once retention has ended.'),
  code: z.string().nullable().describe('The cause of an error, or the reason for a skip.'),
  details: z.record(z.string(), z.unknown()).optional(),
  judge_model: z.string().nullable(),
  probability: z.number(),
  is_targeted: z.boolean().describe('Whether the turn was sent to the judge for being suspicious.'),
  mark: mark.nullable(),
});

export const turnShape = turnHead.extend({
  span_id: z.string(),
  started_at: time.nullable().describe("By the app's clock; null where no text is stored."),
  duration_ms: z.number().nullable(),
  answer_note: z.string().nullable().describe('Whether a span stated the answer, or by which rule it was inferred.'),
  finish_reason: z.string().nullable(),
  skip: z.object({ reason: z.string(), detail: z.string() }).nullable().describe('Why the turn cannot be scored.'),
  content: content.nullable().describe('Null where no eval selected the turn, or where retention has ended.'),
  results: z.array(turnResult),
});

export const labelShape = z.object({
  result_id: z.string(),
  trace_id: z.string(),
  eval: z.string(),
  evaluator: z.string(),
  query: z.string().nullable(),
  verdict: z.enum(['pass', 'fail']),
  mark,
  created_at: time,
});

export type RangeName = z.output<typeof rangeName>;
export type Dimension = z.output<typeof dimension>;
export type Figures = z.output<typeof figures>;
export type Trend = z.output<typeof trend>;
export type EvaluatorTrend = z.output<typeof evaluatorTrend>;
export type Overview = z.output<typeof overviewShape>;
export type Choices = z.output<typeof choicesShape>;
export type TurnSummary = z.output<typeof turnSummaryShape>;
export type TurnContent = z.output<typeof content>;
export type TurnResult = z.output<typeof turnResult>;
export type TurnDetail = z.output<typeof turnShape>;
