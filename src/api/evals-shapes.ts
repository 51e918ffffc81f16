import { z } from 'zod';

export const jsonObject = z.record(z.string(), z.unknown());
const time = z.iso.datetime();
const interval = z.object({ low: z.number(), high: z.number() }).nullable().describe('The 95% interval.');

export interface Page<Item> {
  items: Item[];
  count: number;
  total_count: number;
  continuation_token: string | null;
}

export function pageOf<Item extends z.ZodType>(item: Item): z.ZodType<Page<z.output<Item>>> {
  return z.object({
    items: z.array(item),
    count: z.int(),
    total_count: z.int(),
    continuation_token: z.string().nullable().describe('The `after` of the next page; null on the last.'),
  });
}

export const assetKind = z.enum(['datasets', 'evaluators']);

/** One version of a dataset or of a custom evaluator. */
export const assetShape = z.object({
  name: z.string(),
  version: z.string(),
  created_at: time,
  fingerprint: z.string().describe('A hash of the content.'),
  row_count: z.int().optional(),
  added_rows: z.int().optional().describe('How many of the last rows came from live turns and are not in its file.'),
  columns: z.array(z.string()).optional(),
  tags: z.record(z.string(), z.string()).optional(),
  definition: jsonObject.optional(),
});

export const publishedShape = assetShape.extend({
  changed: z.boolean().describe('False where this content was registered already.'),
  latest_version: z.string(),
});

export const evalShape = z.object({
  id: z.string(),
  name: z.string(),
  created_at: time,
  metadata: z.record(z.string(), z.string()),
  data_source_config: jsonObject,
  testing_criteria: z.array(
    z.object({
      type: z.literal('azure_ai_evaluator'),
      name: z.string(),
      evaluator_name: z.string(),
      evaluator_version: z.string().optional(),
      initialization_parameters: jsonObject,
      data_mapping: z.record(z.string(), z.string()).optional(),
    }),
  ),
});

const counts = {
  passed: z.int(),
  failed: z.int(),
  errored: z.int(),
  skipped: z.int(),
};

const rates = {
  pass_rate: z.number().nullable().describe('Passed over passed and failed; null when nothing was scored.'),
  interval,
  inapplicable: z.int().describe('The part of `skipped` where there was nothing to evaluate.'),
  coverage: z.number().nullable().describe('The share of rows that were scored, leaving out the inapplicable ones.'),
};

const unscored = z
  .array(
    z.object({
      status: z.enum(['errored', 'skipped']),
      code: z.string(),
      count: z.int(),
      example: z.string(),
      others: z
        .array(z.object({ count: z.int(), example: z.string() }))
        .optional()
        .describe('Those of `count` that give another explanation than `example`.'),
    }),
  )
  .describe('Why results lack a score, by cause.');

const task = {
  id: z.string(),
  name: z.string(),
  status: z.enum(['queued', 'in_progress', 'completed', 'failed', 'canceled', 'interrupted']),
  created_at: time,
  finished_at: time.optional(),
  progress: z.object({ done: z.int(), total: z.int().nullable().describe('Null while turns are being collected.') }),
  usage: z.object({
    input_tokens: z.int(),
    cached_input_tokens: z.int(),
    output_tokens: z.int(),
    usd: z.number().optional().describe('Where the judge has `prices`.'),
  }),
  notes: z.array(z.string()),
  error: z.object({ code: z.string(), message: z.string(), suggestion: z.string().optional() }).optional(),
};

const repeats = z.object({
  attempts: z.int().describe('How often each row was run.'),
  rows: z.int().describe('The rows whose attempts have all finished.'),
  always_passed: z.int(),
  always_failed: z.int().describe('Rows that failed, and never passed.'),
  flaky: z.int().describe('Rows that both passed and failed.'),
  undecided: z.int().describe('Rows that never failed, but were not scored in full every time.'),
  always_pass_rate: z.number().nullable().describe('`always_passed` over `rows`.'),
  interval,
  flaky_rows: z
    .array(z.object({ row: z.int(), passed: z.int(), failed: z.int(), first_item_id: z.string() }))
    .describe('The first 100.'),
});

export const runShape = z.object({
  ...task,
  run_id: z.string(),
  eval_id: z.string(),
  eval_name: z.string(),
  dataset: z.string().optional(),
  dataset_version: z.string().optional(),
  judge: z.string().optional().describe('The entry of `judges` that it used.'),
  judge_models: z.array(z.string()).optional(),
  rescores: z.string().optional().describe('The run whose answers it scored again.'),
  repeats: repeats.optional().describe('Where each row was run several times. Each attempt is then an item.'),
  data_source: jsonObject,
  metadata: z.record(z.string(), z.string()),
  result_counts: z.object({ total: z.int(), ...counts }).describe('Counts rows.'),
  ...rates,
  blank_answers: z.int().describe('The failed rows whose answer is blank.'),
  partly_scored: z.int().describe('The passed rows that some evaluator could not score. They count against coverage.'),
  per_testing_criteria_results: z.array(
    z.object({
      testing_criteria: z.string(),
      evaluator: z.string(),
      evaluator_version: z.string(),
      fingerprint: z.string().describe('Equal fingerprints score alike.'),
      ...counts,
      ...rates,
      mean: z.number().nullable(),
      unscored,
    }),
  ),
  unscored,
});

export const itemStatus = z.enum(['passed', 'failed', 'errored', 'skipped']);

const results = z.array(
  z.object({
    name: z.string(),
    metric: z.string(),
    status: itemStatus,
    score: z.number().nullable(),
    label: z.enum(['pass', 'fail']).nullable(),
    passed: z.boolean().nullable(),
    threshold: z.number(),
    scale: z.object({
      type: z.enum(['boolean', 'ordinal', 'continuous']),
      min: z.number(),
      max: z.number(),
      direction: z.enum(['increase', 'decrease']),
      threshold: z.number(),
    }),
    reason: z.string(),
    code: z.string().optional().describe('The cause of an error, or the reason for a skip.'),
    properties: jsonObject.optional(),
  }),
);

export const itemShape = z.object({
  id: z.string().describe("The row's number in the run, from 1."),
  run_id: z.string(),
  status: itemStatus,
  blank_answer: z.literal(true).optional().describe('The answer is blank, which fails the row whatever its results.'),
  datasource_item: jsonObject.describe('The row. A turn from a trace also has `trace_id` and `span_id`.'),
  sample: jsonObject.optional().describe('What the target answered.'),
  results: results.describe('For a conversation, the worst result that each evaluator gave any part of it.'),
  conversation: z
    .object({
      turns: z.array(
        z.object({
          status: itemStatus.nullable().describe('Null where no evaluator scores single turns.'),
          row: jsonObject.describe('`query`, `response`, `tool_calls`, `context`, `trace_id` and so on, where known.'),
          results,
        }),
      ),
      results: results.describe('Of the conversation as a whole.'),
    })
    .optional()
    .describe('The parts of a row that has several turns.'),
});

const change = z.object({
  paired: z.int().describe('Rows that both runs scored. The rates, `regressed` and `improved` are over these.'),
  lost: z.int().describe('Rows that the baseline scored and the candidate could not.'),
  gained: z.int().describe('Rows that the candidate scored and the baseline did not.'),
  newly_failed: z.int().describe('The part of `gained` that failed.'),
  dropped: z.int().describe('Rows that the baseline scored and the candidate does not have.'),
  due: z.int().describe('Rows that should be paired: those of the baseline, less the inapplicable ones.'),
  baseline_pass_rate: z.number().nullable(),
  candidate_pass_rate: z.number().nullable(),
  change: z.number().nullable(),
  interval,
  regressed: z.int(),
  improved: z.int(),
  agreement: z.number().nullable().describe('The share of paired rows that have the same verdict in both runs.'),
  kappa: z
    .number()
    .nullable()
    .describe("Cohen's kappa: agreement beyond chance. Null where the baseline has one verdict only."),
  verdict: z
    .enum(['worse', 'better', 'no_clear_change', 'incomplete', 'scored_differently', 'not_compared'])
    .describe('`incomplete` where under 95% of the due rows are paired.'),
});

/** How a row changed between two runs. A row that fits several kinds gets the first. */
export const rowChange = z.enum([
  'regressed',
  'newly_failed',
  'lost',
  'improved',
  'newly_passed',
  'unchanged',
  'unscored',
  'baseline_only',
  'candidate_only',
]);

const totals = z.object({ total: z.int(), ...counts, pass_rate: rates.pass_rate });
const names = z.array(z.string());

const cost = runShape.pick({ judge: true, judge_models: true, usage: true }).nullable();

export const comparisonShape = z.object({
  baseline: z.string(),
  candidate: z.string(),
  totals: z.object({ baseline: totals, candidate: totals }).describe('Each run over all its own rows.'),
  cost: z
    .object({ baseline: cost, candidate: cost })
    .describe("Each run's judge and what it used. Null for a file without totals."),
  rows: z.object({ paired: z.int(), baseline_only: z.int(), candidate_only: z.int() }),
  changes: z.record(rowChange, z.int()).describe('Every row of either run is counted here once.'),
  overall: change.describe('Whole rows, by the evaluators that both runs have.'),
  evaluators: z.array(change.extend({ name: z.string(), mean_change: z.number().nullable() })),
  scoring: z
    .object({ added: names, removed: names, changed: names })
    .describe('The evaluators in which the runs differ. All are empty where they were scored alike.'),
  flips: z
    .array(
      z.object({
        change: rowChange,
        item_id: z.string(),
        baseline_item_id: z.string(),
        query: z.string(),
        before: itemStatus,
        after: itemStatus,
        regressed: names.describe('The evaluators that passed the row and now fail it.'),
        newly_failed: names,
        lost: names,
        improved: names,
        newly_passed: names,
      }),
    )
    .describe('The listed rows that both runs have, by kind of change.'),
  unpaired: z
    .array(z.object({ change: rowChange, item_id: z.string(), query: z.string(), status: itemStatus }))
    .describe('The listed rows that one run lacks.'),
  notes: z.array(z.string()),
});

export const jobKind = z.enum(['dataset', 'evaluator']);

export const jobShape = z.object({
  ...task,
  kind: jobKind,
  target: z.string(),
  model: z.string(),
  artifact: z.object({ rows: z.array(jsonObject).optional(), definition: jsonObject.optional() }).optional(),
});

export type AssetKind = z.output<typeof assetKind>;
export type Asset = z.output<typeof assetShape>;
export type Published = z.output<typeof publishedShape>;
export type RegisteredEval = z.output<typeof evalShape>;
export type Run = z.output<typeof runShape>;
export type RunItem = z.output<typeof itemShape>;
export type ItemStatus = z.output<typeof itemStatus>;
export type Change = z.output<typeof change>;
export type RowChange = z.output<typeof rowChange>;
export type Comparison = z.output<typeof comparisonShape>;
export type GenerationKind = z.output<typeof jobKind>;
export type Generation = z.output<typeof jobShape>;
export type JobStatus = Run['status'];
