import { z } from 'zod';
import { MOST_SIMULATED_TURNS } from '../../model/script.ts';
import { flag, numeric } from '../scalars.ts';
import { evalAlertsSchema } from './alerts.ts';
import { fromFoundrySpellings, propertiesSchema } from './foundry-spellings.ts';
import { historySourceSchema } from './history-source.ts';
import { evalBudgetSchema } from './judge-budget.ts';
import { resultsOverrideSchema } from './results.ts';
import { checkWindow } from './time-window.ts';
import { triggerSchema } from './trigger.ts';

/** YAML reads `version: 2` as a number. */
export const versionSchema = z.union([z.string().min(1), z.number()]).transform(String);

const count = numeric(z.int().nonnegative());
// YAML and `date` also write a space before the time, and an offset without its colon.
const time = z.preprocess(
  (text) => (typeof text === 'string' ? text.replace(' ', 'T').replace(/([+-]\d\d)(\d\d)$/, '$1:$2') : text),
  z.iso.datetime({ offset: true, error: 'Expected a time with its zone, such as 2027-01-31T09:00:00Z' }),
);

export const evaluatorReferenceSchema = z.strictObject(
  {
    evaluator: z.string().min(1).describe('`builtin.<name>`, or the name of a declared evaluator.'),
    name: z.string().min(1).optional().describe("The result's name; by default the evaluator's, without `builtin.`."),
    version: versionSchema.optional().describe('Pins a registered version of a custom evaluator.'),
    initialization_parameters: z
      .record(z.string(), z.unknown())
      .default({})
      .describe("`threshold`, `model` and the evaluator's own parameters."),
    data_mapping: z
      .record(z.string(), z.string())
      .optional()
      .describe('Takes an input from another field, as in `ground_truth: "{{item.expected}}"`.'),
  },
  {
    error: (issue) =>
      issue.code === 'invalid_type' ? 'Expected a map such as {evaluator: builtin.relevance}' : undefined,
  },
);

const traceSourceSchema = z
  .strictObject({
    type: z.literal('traces').describe('Where the turns come from; `traces` is received telemetry.'),
    service_name: z.string().optional().describe('Only turns of this `service.name`.'),
    agent_name: z.string().optional().describe("Only turns of this agent. By default, an agent `target`'s name."),
    agent_version: versionSchema.optional().describe('Only turns of this version of the agent.'),
    filter: z.string().optional().describe('A CEL expression over the turn.'),
    max_traces: count.optional().describe('A run takes the newest traces, up to this many. The default is 1,000.'),
    max_turns: count.optional().describe('A run shows evaluators at most this many turns of each conversation.'),
    lookback_hours: numeric(z.int().min(0).max(87_600))
      .optional()
      .describe('A run takes turns from this many hours before `end_time`, or before now.'),
    start_time: time.optional().describe('A run takes turns that began at or after this time.'),
    end_time: time.optional().describe('A run takes turns that began before this time.'),
  })
  .superRefine(checkWindow);

const responsesSourceSchema = z.strictObject({
  type: z.literal('responses').describe('Answers picked by their response ids.'),
  response_ids: z.array(z.string().min(1)).min(1).describe('The ids, as in `gen_ai.response.id`.'),
  max_turns: count.optional().describe('The most turns of each conversation that evaluators see.'),
});

const localSourceSchema = z.strictObject({
  type: z.literal('local').describe('The rows of a file, without registering it as a dataset.'),
  file: z.string().min(1).describe('A JSONL, JSON or CSV file.'),
});

const targetSchema = z.strictObject({
  type: z
    .enum(['agent', 'model'])
    .default('agent')
    .describe("A `model` needs no entry if it is on the judge's endpoint."),
  name: z.string().min(1).describe('An entry of `targets`.'),
});

const simulationSchema = z.strictObject({
  model: z.string().min(1).optional().describe("The user's model, or `JUDGE/MODEL`. By default, the judge's."),
  num_conversations: numeric(z.int().min(1).max(5))
    .optional()
    .describe('Conversations for each row. The default is 1.'),
  max_turns: numeric(z.int().min(1).max(MOST_SIMULATED_TURNS))
    .optional()
    .describe('The most messages that the user sends. The default is 20.'),
});

const ownSpellingSchema = z
  .strictObject({
    name: z.string().min(1).max(255).describe('Unique among the evals.'),
    id: z.string().min(1).max(255).optional().describe('Keeps this id, and its runs, through renames and edits.'),
    description: z.string().optional().describe('Free text.'),
    dataset: z.string().min(1).optional().describe('The dataset whose rows a run scores.'),
    source: z
      .discriminatedUnion('type', [traceSourceSchema, responsesSourceSchema, localSourceSchema, historySourceSchema])
      .optional()
      .describe('What to score in place of a dataset. By default, all traces.'),
    target: targetSchema
      .optional()
      .describe('The agent or model that answers each row. Without it, stored answers are scored.'),
    max_samples: count.optional().describe('The most rows that a run scores; 0 is no limit.'),
    sample_rate: numeric(z.number().min(0).max(1)).default(1).describe('The share of traces to score.'),
    evaluation_level: z
      .enum(['turn', 'conversation', 'operation'])
      .default('turn')
      .describe('Scores each turn, each whole conversation, or each model call.'),
    trigger: triggerSchema.optional(),
    evaluators: z.array(evaluatorReferenceSchema).min(1).describe('What to score each turn with.'),
    judge: z.string().min(1).optional().describe('An entry of `judges`, to use instead of `judge`.'),
    budget: evalBudgetSchema.optional().describe('Limits that only this eval can spend.'),
    alerts: evalAlertsSchema.optional().describe('A floor and webhooks for each result, by its name.'),
    separate_calls: flag.optional().describe('Give each judge a call of its own.'),
    results: resultsOverrideSchema.optional().describe('Overrides `results` for this eval.'),
    properties: propertiesSchema.optional(),
    simulation: simulationSchema
      .optional()
      .describe("A model plays the user that each of the dataset's rows describes."),
  })
  .refine(({ dataset, source }) => dataset === undefined || source === undefined, {
    path: ['source'],
    error: 'An eval takes its rows from `dataset` or from `source`, not both.',
  })
  .refine(
    ({ simulation, target, dataset, source }) => !simulation || (target && (dataset || source?.type === 'local')),
    {
      path: ['simulation'],
      error: 'A simulated user needs a `target` to talk to, and a `dataset` of seed rows.',
    },
  );

export const evalSchema = z.preprocess(fromFoundrySpellings, ownSpellingSchema);

export type EvaluatorReference = z.output<typeof evaluatorReferenceSchema>;
export type TraceSource = z.output<typeof traceSourceSchema>;
export type ResponsesSource = z.output<typeof responsesSourceSchema>;
export type EvalDefinition = z.output<typeof evalSchema>;

/** Whether the sidecar scores this eval's turns as they arrive. Loading an azd file must never start live judging. */
export function isContinuous({ dataset, source, trigger, max_samples }: EvalDefinition): boolean {
  if (dataset !== undefined || (source && source.type !== 'traces')) return false;
  if (trigger) return trigger === 'continuous';
  return [
    max_samples,
    source?.max_traces,
    source?.max_turns,
    source?.lookback_hours,
    source?.start_time,
    source?.end_time,
  ].every((bound) => bound === undefined);
}
