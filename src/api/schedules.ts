import { z } from 'zod';
import { evalSchema, type EvalDefinition } from '../config/sections/eval.ts';
import { fromFoundrySpellings } from '../config/sections/foundry-spellings.ts';
import { isObject } from '../model/json.ts';
import type { Routes } from './route.ts';

const time = z.iso.datetime().nullable();

const stateShape = z.object({
  origin: z.enum(['config', 'api']),
  mode: z.enum(['continuous', 'recurring', 'on_request']),
  is_running: z.boolean(),
  scored_until: time.describe('Where the first window that is not yet scored begins.'),
  next_run_at: time,
  last_run_id: z.string().nullable(),
  problem: z.string().nullable().describe('Why it cannot run, or what went wrong in its last run.'),
});

export type Schedule = EvalDefinition & { is_enabled: boolean; state: z.output<typeof stateShape> };

const scheduleShape: z.ZodType<Schedule> = evalSchema.out.safeExtend({ is_enabled: z.boolean(), state: stateShape });

export const estimateShape = z.object({
  rows: z.int().nullable().describe('The rows that Application Insights gave; null for another source.'),
  turns: z.int(),
  judged_turns: z.int().describe('The turns that need the judge, before any budget.'),
  estimated_tokens: z.object({ input: z.int(), output: z.int() }),
  estimated_usd: z.number().optional().describe('Where the judge has `prices`.'),
  notes: z.array(z.string()),
});

export type Estimate = z.output<typeof estimateShape>;

/** Drops `state`, so that a client can send back what `getSchedule` returned. */
function withoutState(body: unknown): unknown {
  if (!isObject(body)) return body;
  const { state: _, ...rest } = body;
  return rest;
}

const definition = z.preprocess(
  (body) => fromFoundrySpellings(withoutState(body)),
  evalSchema.out.safeExtend({
    is_enabled: z
      .boolean()
      .optional()
      .describe('By default a new schedule is enabled, and a replaced one stays as it was.'),
  }),
);
const named = z.strictObject({ name: z.string().min(1) });

export const scheduleRoutes = {
  putSchedule: {
    method: 'PUT',
    path: '/schedules/{name}',
    summary: 'Create or replace a schedule',
    input: definition,
    output: scheduleShape,
  },
  listSchedules: {
    method: 'GET',
    path: '/schedules',
    summary: 'List the evals of the config and of the API',
    input: z.strictObject({}),
    output: z.object({ items: z.array(scheduleShape) }),
  },
  getSchedule: {
    method: 'GET',
    path: '/schedules/{name}',
    summary: 'Show a schedule',
    input: named,
    output: scheduleShape,
  },
  disableSchedule: {
    method: 'POST',
    path: '/schedules/{name}/disable',
    summary: 'Stop scoring, and keep the definition and its history',
    input: named,
    output: scheduleShape,
  },
  enableSchedule: {
    method: 'POST',
    path: '/schedules/{name}/enable',
    summary: 'Score again, from now on',
    input: named,
    output: scheduleShape,
  },
  runSchedule: {
    method: 'POST',
    path: '/schedules/{name}/run',
    summary: 'Start a run now, whose results are exported',
    input: named,
    output: scheduleShape,
  },
  estimateSchedule: {
    method: 'POST',
    path: '/schedules/{name}/estimate',
    summary: 'Count the rows and tokens of one run of a definition, without saving or scoring anything',
    input: definition,
    output: estimateShape,
  },
  deleteSchedule: {
    method: 'DELETE',
    path: '/schedules/{name}',
    summary: 'Delete a schedule, and keep its runs and scores',
    input: named,
    output: z.object({ deleted: z.int() }),
  },
} satisfies Routes;
