import { z } from 'zod';
import { catalogueName } from '../config/evals-file.ts';
import { flag, numeric } from '../config/scalars.ts';
import { evalSchema, versionSchema } from '../config/sections/eval.ts';
import {
  assetKind,
  assetShape,
  comparisonShape,
  evalShape,
  itemShape,
  itemStatus,
  jobKind,
  jobShape,
  jsonObject,
  pageOf,
  publishedShape,
  rowChange,
  runShape,
} from './evals-shapes.ts';
import { evaluateInput, evaluationShape } from './evaluate.ts';
import type { Route, Service } from './route.ts';
import { estimateShape } from './schedules.ts';

function route<Input extends z.ZodRawShape, Output extends z.ZodType>(
  request: `${Route['method']} /${string}`,
  summary: string,
  input: Input,
  output: Output,
): Route<z.ZodObject<Input, z.core.$strict>, Output> {
  const [method, path] = request.split(' ') as [Route['method'], string];
  return { method, path, summary, input: z.strictObject(input), output };
}

const paging = {
  limit: numeric(z.int().min(1).max(1000)).default(50),
  after: z
    .string()
    .regex(/^\d{1,15}$/, { error: 'Expected the continuation_token of the page before' })
    .optional(),
};
const name = catalogueName;
const version = versionSchema.optional();
const asset = { kind: assetKind, name };
const evalName = z.string().min(1).describe("An eval's name or id.");
const run = z.string().min(1);
const job = z.string().min(1);
const upload_id = z.int().positive();
const deleted = z.object({ deleted: z.int().describe('How many were deleted.') });

const generationInput = {
  kind: jobKind,
  name,
  target: z.string().min(1).describe("The agent's name."),
  model: z.string().min(1).optional().describe("A model on the judge's endpoint; by default the judge's."),
  instruction: z.string().max(100_000).optional(),
  from_traces: z.boolean().optional().describe('By default, retained traces are used when there is no instruction.'),
  trace_days: z.number().positive().default(7),
  max_samples: z.int().min(15).max(1000).default(15),
  conversation_mode: z
    .enum(['static', 'simulation'])
    .optional()
    .describe('At conversation level, `static` writes the ends of conversations. Otherwise it writes seed rows.'),
  evaluation_level: z.enum(['turn', 'conversation']).default('turn'),
};

const runInput = {
  eval: evalName,
  name: z.string().max(255).optional(),
  dataset: z.string().optional().describe("Instead of the eval's own dataset or source."),
  dataset_version: version,
  upload_id: upload_id.optional().describe("Uploaded rows or turns, instead of the eval's own dataset or source."),
  evaluator_versions: z.record(z.string(), z.string()).default({}).describe('For references that have no `version`.'),
  max_samples: z.int().nonnegative().optional(),
  judge: evaluateInput.judge,
  judge_model: evaluateInput.judge_model,
  repeat: z.int().min(1).max(100).optional().describe('Runs each row this many times.'),
  rescore: run.optional().describe("Scores this completed run's rows and answers again, without asking a target."),
  required_results: z.array(z.string()).default([]).describe('The run is refused unless it gives results so named.'),
  resume: z.boolean().default(true).describe('Take up an interrupted run of the same stored answers and evaluators.'),
  metadata: z.record(z.string(), z.string()).default({}),
};

const publishInput = {
  name,
  upload_id,
  version,
  tags: z.record(z.string(), z.string()).optional(),
  keep_added: z.boolean().default(true).describe('Keeps the live turns that were added and that the upload lacks.'),
};

const commaList = z.string().transform((list) => list.split(',').map((word) => word.trim()));

const listingInput = {
  changes: commaList
    .pipe(z.array(rowChange))
    .optional()
    .describe('The kinds of row to list, with commas between. By default, all but unchanged and unscored.'),
  offset: numeric(z.int().min(0)).optional().describe('How many rows of each kind to pass over.'),
  limit: numeric(z.int().min(0)).optional().describe('The most rows of each kind to list; by default 1,000.'),
};

const addTurnsInput = {
  name,
  trace_ids: z.array(z.string().regex(/^[\da-f]{32}$/i, { error: 'A trace id has 32 hexadecimal digits' })).default([]),
  span_id: z.string().optional().describe('Picks one turn of a trace that has several.'),
  level: z.enum(['turn', 'conversation', 'operation']).optional().describe('By default, the level that was scored.'),
  eval: z.string().optional().describe('Takes the turns that failed this live eval.'),
  evaluator: z.string().optional().describe('Only turns that failed the result of this name.'),
  lookback_hours: z.number().positive().optional(),
  limit: z.int().min(1).max(1000).default(100),
  keep_repeats: z.boolean().default(false).describe('With `eval`, also adds turns that ask what a row already asks.'),
};

/** The operations behind `turnmark eval`. None takes a path or a URL: callers send content. */
export const evalRoutes = {
  uploadRows: route(
    'POST /uploads',
    'Send rows in pieces, for a dataset or a run',
    {
      upload_id: upload_id.optional().describe('From the reply to the first piece.'),
      holds: z.enum(['rows', 'turns']).default('rows'),
      rows: z.array(jsonObject),
      is_last: z.boolean().default(true),
    },
    z.object({ upload_id }),
  ),
  findUpload: route(
    'GET /uploads/{fingerprint}',
    'Find rows that need not be sent again',
    { fingerprint: z.string() },
    z.object({ upload_id: upload_id.nullable() }),
  ),

  publishDataset: route(
    'POST /catalogue/datasets/{name}/versions',
    'Register uploaded rows, unless they are unchanged',
    publishInput,
    publishedShape,
  ),
  publishEvaluator: route(
    'POST /catalogue/evaluators/{name}/versions',
    'Register a rubric or a prompt, unless it is unchanged',
    { name, definition: jsonObject },
    publishedShape,
  ),
  addTurnsToDataset: route(
    'POST /catalogue/datasets/{name}/turns',
    'Add live turns to a dataset, with credentials and contact and account numbers masked',
    addTurnsInput,
    z.object({ dataset: assetShape, added: z.array(jsonObject), already_present: z.int(), repeats: z.int() }),
  ),
  listDatasetRows: route(
    'GET /catalogue/datasets/{name}/rows',
    "Read a dataset's rows",
    { name, version, ...paging },
    pageOf(jsonObject),
  ),
  listAssets: route('GET /catalogue/{kind}', 'List datasets or evaluators', { kind: assetKind }, pageOf(assetShape)),
  listVersions: route('GET /catalogue/{kind}/{name}/versions', 'List versions', asset, pageOf(assetShape)),
  getAsset: route('GET /catalogue/{kind}/{name}', 'Show a version, or the latest', { ...asset, version }, assetShape),
  deleteAsset: route('DELETE /catalogue/{kind}/{name}', 'Delete a version, or all', { ...asset, version }, deleted),

  registerEval: route(
    'POST /evals',
    'Register an eval for runs',
    { definition: evalSchema },
    evalShape.extend({ changed: z.boolean() }),
  ),
  listEvals: route('GET /evals', 'List registered evals', paging, pageOf(evalShape)),
  getEval: route('GET /evals/{eval}', 'Show a registered eval', { eval: evalName }, evalShape),
  deleteEval: route('DELETE /evals/{eval}', 'Delete an eval and its runs', { eval: evalName }, deleted),

  evaluateRow: route('POST /evaluate', 'Score one row now, and store nothing', evaluateInput, evaluationShape),

  startRun: route('POST /runs', 'Start a run', runInput, runShape),
  previewRun: route(
    'POST /run-previews',
    'Check a run and estimate its size, without starting it',
    runInput,
    estimateShape,
  ),
  listRuns: route('GET /runs', 'List runs, newest first', { eval: evalName.optional(), ...paging }, pageOf(runShape)),
  getRun: route('GET /runs/{run}', 'Show a run', { run }, runShape),
  cancelRun: route('POST /runs/{run}/cancel', 'Stop a run, keeping its finished rows', { run }, runShape),
  resumeRun: route(
    'POST /runs/{run}/resume',
    'Score the rows that a run left unfinished or errored',
    { run },
    runShape,
  ),
  deleteRun: route('DELETE /runs/{run}', 'Delete a run', { run }, deleted),
  listRunItems: route(
    'GET /runs/{run}/items',
    "List a run's rows with their results",
    {
      run,
      status: commaList
        .pipe(z.array(itemStatus))
        .optional()
        .describe(
          'Any of passed, failed, errored and skipped, with commas between. Errored includes failed rows that have an errored result.',
        ),
      ...paging,
    },
    pageOf(itemShape),
  ),
  getRunItem: route('GET /runs/{run}/items/{item}', 'Show one row of a run', { run, item: z.string() }, itemShape),
  compareRuns: route(
    'GET /runs/{run}/comparison',
    'Compare a run with a baseline, row by row',
    { run, baseline: run, ...listingInput },
    comparisonShape,
  ),

  startJob: route('POST /jobs', 'Generate a dataset or a rubric', generationInput, jobShape),
  listJobs: route('GET /jobs', 'List generation jobs', { kind: jobKind, ...paging }, pageOf(jobShape)),
  getJob: route('GET /jobs/{job}', 'Show a generation job', { job, with_artifact: flag.default(false) }, jobShape),
  cancelJob: route('POST /jobs/{job}/cancel', 'Stop a generation job', { job }, jobShape),
  deleteJob: route('DELETE /jobs/{job}', 'Delete a generation job', { job }, deleted),
};

export type EvalService = Service<typeof evalRoutes>;
export type RunRequest = z.output<z.ZodObject<typeof runInput>>;
export type GenerationRequest = z.output<z.ZodObject<typeof generationInput>>;
export type PublishRequest = z.output<z.ZodObject<typeof publishInput>>;
export type Listing = z.output<z.ZodObject<typeof listingInput>>;
export type AddTurnsRequest = z.output<z.ZodObject<typeof addTurnsInput>>;
