import { z } from 'zod';
import {
  choicesShape,
  labelShape,
  mark,
  overviewShape,
  rangeName,
  turnShape,
  turnSummaryShape,
} from './dashboard-shapes.ts';
import type { Routes } from './route.ts';
import { dimensions, period, turnSearch } from './turn-filter.ts';

const name = z.string().optional();
const slice = { eval: name, service_name: name, agent_name: name, agent_version: name, model: name };
const paging = {
  limit: z.int().min(1).max(500).default(50),
  after: z.int().positive().optional().describe('The `next` of the page before.'),
};
const next = z.int().nullable().describe('The `after` of the next page; null on the last.');
const turn = z.int().positive();

/** What the dashboard shows of live scoring, and the labels that are made in it. */
export const dashboardRoutes = {
  getOverview: {
    method: 'GET',
    path: '/overview',
    summary: 'Rates and scores over time, by eval and evaluator',
    input: z.strictObject({
      range: rangeName.optional().describe('By default, one that suits the stored results. `from` replaces it.'),
      ...period,
      split: name.describe('`service_name`, `agent_name`, `agent_version`, `model` or a declared dimension.'),
      dimensions,
      ...slice,
    }),
    output: overviewShape,
  },
  getChoices: {
    method: 'GET',
    path: '/choices',
    summary: 'The names that results can be filtered by',
    input: z.strictObject({}),
    output: choicesShape,
  },
  listTurns: {
    method: 'GET',
    path: '/turns',
    summary: 'List live turns, newest first. A declared dimension is a filter under its own key',
    input: z
      .object({
        ...slice,
        ...turnSearch,
        evaluator: name,
        status: z.enum(['failed', 'errored', 'skipped']).optional().describe('Only turns that have such a result.'),
        reason: name.describe('The reason for a skip, or the cause of an error.'),
        trace_id: z
          .string()
          .regex(/^[\da-f]{32}$/i, { error: 'A trace id has 32 hexadecimal digits' })
          .optional()
          .describe("This trace's turns, whatever the other filters say."),
        ...paging,
      })
      .catchall(z.unknown()),
    output: z.object({ items: z.array(turnSummaryShape), next }),
  },
  getTurn: {
    method: 'GET',
    path: '/turns/{turn}',
    summary: 'Show a turn with its conversation and results',
    input: z.strictObject({ turn }),
    output: turnShape,
  },
  putLabel: {
    method: 'PUT',
    path: '/labels/{result_id}',
    summary: 'Mark a verdict right or wrong',
    input: z.strictObject({ result_id: z.string(), turn, mark }),
    output: z.object({ mark }),
  },
  deleteLabel: {
    method: 'DELETE',
    path: '/labels/{result_id}',
    summary: 'Take a mark back',
    input: z.strictObject({ result_id: z.string() }),
    output: z.object({ deleted: z.int() }),
  },
  listLabels: {
    method: 'GET',
    path: '/labels',
    summary: 'List labels, newest first',
    input: z.strictObject(paging),
    output: z.object({
      items: z.array(labelShape),
      next,
      evaluators: z.array(z.object({ evaluator: z.string(), right: z.int(), wrong: z.int() })),
    }),
  },
  listLabelledRows: {
    method: 'GET',
    path: '/labelled-rows',
    summary: 'Read labelled turns as rows for `turnmark calibrate`',
    input: z.strictObject({ ...paging, trace_id: name }),
    output: z.object({ items: z.array(z.record(z.string(), z.unknown())), next }),
  },
} satisfies Routes;

export type OverviewRequest = z.output<typeof dashboardRoutes.getOverview.input>;
