import { z } from 'zod';

const time = z.number().describe('Milliseconds since the epoch.');
const rate = z.number().describe('From 0 to 1, weighted by sampling probability.');
const interval = z.object({ low: z.number(), high: z.number() }).describe('The 95% interval.');

const condition = z.object({
  dimension: z
    .string()
    .describe(
      '`topic`, `tool`, `tool_error`, `document`, `language`, `model`, `agent_version`, `agent_name`, ' +
        '`service_name` or a declared dimension.',
    ),
  value: z.string(),
  label: z.string().optional().describe("A topic's name, or the start of a document whose text is still kept."),
});

const finding = z.object({
  eval: z.string(),
  evaluator: z.string(),
  summary: z.string().describe('The finding as a sentence. It holds no conversation text.'),
  where: z.array(condition).describe('All of these hold. Empty where failures rose in all the remaining traffic.'),
  same_as: z.array(z.array(condition)).describe('Other descriptions of nearly the same turns.'),
  failed: z.int(),
  scored: z.int(),
  rate: rate.describe('The weighted failure rate here.'),
  interval,
  rate_elsewhere: rate.describe('The rate in all other turns, or at other times where `where` is empty.'),
  share_of_failures: rate,
  since: time.nullable().describe('When it began, if that was inside the range.'),
  until: time.nullable().describe('When it ended, if it has.'),
  rate_before: rate.nullable().describe('The rate in the same turns outside that time; null if there were none.'),
  examples: z.array(z.string()).describe('Trace ids of failed turns, newest first.'),
  turns: z.record(z.string(), z.string()).describe('The query of `GET /turns` that lists its failed turns.'),
});

export const findingsShape = z.object({
  from: time,
  to: time,
  findings: z.array(finding).describe('Strongest first. Empty where chance explains the differences.'),
  evaluators: z
    .array(
      z.object({
        eval: z.string(),
        evaluator: z.string(),
        failed: z.int(),
        scored: z.int(),
        rate: rate.nullable().describe('The weighted failure rate; null when nothing was scored.'),
        previous_rate: rate.nullable().describe('The same over the equally long range before.'),
        coverage: z.number().nullable(),
        unscored: z
          .array(z.object({ reason: z.string(), count: z.int(), example: z.string().optional() }))
          .describe('What coverage lacks, commonest first.'),
        examples: z.array(z.string()).describe('Trace ids of failed turns, newest first.'),
        searched: z.boolean().describe('False where there were too few failures or passes to compare.'),
      }),
    )
    .describe('What was looked at.'),
  estimated: z.boolean().describe('Whether the counts in findings are scaled up from a sample of a large range.'),
  unindexed: z.int().describe('Turns whose topic and language are not known yet.'),
});

export const topicsShape = z.object({
  from: time,
  to: time,
  topics: z
    .array(
      z.object({
        id: z.string(),
        name: z.string(),
        turns: z.int(),
        share: rate.describe('Its share of the turns in the range.'),
        failure_rate: rate.nullable().describe('The share of its scored turns that failed an evaluator.'),
        trend: z.enum(['new', 'growing']).nullable(),
        share_before: rate.nullable().describe('Its share before it was new or began to grow; null without a trend.'),
        share_lately: rate.nullable().describe('Its share since then.'),
      }),
    )
    .describe('Largest first.'),
  without_topic: z.int(),
  method: z.enum(['words', 'embeddings']),
});

const activity = z.object({
  turns: z.int().describe('Weighted by sampling probability, like every figure here.'),
  latency_ms: z.object({ median: z.number(), p95: z.number() }).nullable(),
  input_tokens: z.number().nullable().describe('The mean per turn; null where no turn reported any.'),
  output_tokens: z.number().nullable(),
  tool_error_rate: rate.nullable().describe('Among the turns that called a tool.'),
  refusal_rate: rate.nullable().describe('Among the turns whose answer could be read.'),
});

const activityTrend = activity.extend({ series: z.array(activity).describe('One for each of `times`.') });

export const activityShape = activityTrend.extend({
  times: z.array(time).describe('Where each step starts.'),
  step_ms: z.number(),
  groups: z.array(activityTrend.extend({ value: z.string().nullable().describe('Null stands for all other values.') })),
});

export const feedbackShape = z.object({
  name: z.string(),
  value: z.union([z.boolean(), z.number()]),
  positive: z.boolean().nullable().describe('Null for a rating in the middle of its scale.'),
  comment: z.string().nullable().describe("It is kept for as long as the turn's text."),
  source: z.enum(['api', 'telemetry']),
  time,
});

const agreement = z.object({
  both_good: z.int(),
  both_bad: z.int(),
  only_evaluator_passed: z.int(),
  only_evaluator_failed: z.int(),
  agreement: z.number().nullable().describe('The share of turns on which they agree; null when there are none.'),
  interval: interval.nullable(),
  kappa: z.number().nullable().describe("Cohen's kappa: 0 is chance, 1 is full agreement."),
});

export const agreementShape = z.object({
  evaluators: z.array(z.object({ eval: z.string(), evaluator: z.string(), feedback: agreement, labels: agreement })),
  positive: z.int().describe('Turns with positive feedback.'),
  negative: z.int(),
  disputed: z.int().describe('Turns that a judge passed and the user did not.'),
});

export type Condition = z.output<typeof condition>;
export type Finding = z.output<typeof finding>;
export type Findings = z.output<typeof findingsShape>;
export type Topics = z.output<typeof topicsShape>;
export type ActivityFigures = z.output<typeof activity>;
export type Activity = z.output<typeof activityShape>;
export type FeedbackView = z.output<typeof feedbackShape>;
export type AgreementFigures = z.output<typeof agreement>;
export type Agreement = z.output<typeof agreementShape>;
