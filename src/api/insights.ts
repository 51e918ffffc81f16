import { z } from 'zod';
import { rangeName } from './dashboard-shapes.ts';
import { activityShape, agreementShape, findingsShape, topicsShape } from './insights-shapes.ts';
import type { Routes } from './route.ts';
import { dimensions, period, source } from './turn-filter.ts';

const name = z.string().optional();
const scope = {
  range: rangeName.optional().describe('Counted back from `to`, or from now. By default 24h; `from` replaces it.'),
  ...period,
  ...source,
  dimensions,
};

/** The routes that explain scores, such as findings and topics. None of them calls a judge. */
export const insightRoutes = {
  getFindings: {
    method: 'GET',
    path: '/findings',
    summary: 'Name where failures concentrate, and what changed',
    input: z.strictObject({ ...scope, eval: name, evaluator: name }),
    output: findingsShape,
  },
  listTopics: {
    method: 'GET',
    path: '/topics',
    summary: 'List what users ask about, and which topics are new or growing',
    input: z.strictObject(scope),
    output: topicsShape,
  },
  getActivity: {
    method: 'GET',
    path: '/activity',
    summary: "The agent's turns, latency, tokens, tool errors and refusals over time",
    input: z.strictObject({
      ...scope,
      split: name.describe('`service_name`, `agent_name`, `agent_version`, `model` or a declared dimension.'),
    }),
    output: activityShape,
  },
  getAgreement: {
    method: 'GET',
    path: '/agreement',
    summary: "Each evaluator's agreement with users' feedback and with labels, from stored scores",
    input: z.strictObject({ ...scope, eval: name }),
    output: agreementShape,
  },
} satisfies Routes;

export type Scope = z.output<typeof insightRoutes.listTopics.input>;
