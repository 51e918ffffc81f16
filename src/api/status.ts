import { z } from 'zod';
import type { Routes } from './route.ts';

const time = z.number().nullable().describe('Milliseconds since the epoch.');

const limit = z.object({ name: z.string(), limit: z.number(), spent: z.number() });

const status = z.object({
  started_at: z.number(),
  store: z.object({
    engine: z.enum(['sqlite', 'postgres']),
    sidecars: z.number().describe('How many are running on it.'),
  }),
  problems: z
    .array(
      z.object({
        kind: z.enum(['judge', 'budget', 'exporter', 'store', 'schedule']),
        subject: z.string().describe('Its key in the config.'),
        cause: z.string(),
        message: z.string().describe('The cause and the fix.'),
        since: z.number(),
      }),
    )
    .describe('What keeps turns from being judged, stored or exported right now, on any sidecar of the store.'),
  warnings: z
    .array(
      z.object({
        cause: z.enum(['sent_twice', 'no_conversation_id', 'too_many_values']),
        subject: z.string().describe('The config key, eval or dimension that it is about.'),
        message: z.string().describe('The effect and the fix.'),
      }),
    )
    .describe('Faults in the set-up that were seen in the last hour. Scoring goes on in spite of them.'),
  receivers: z.object({ http: z.string().optional(), grpc: z.string().optional() }),
  received_items: z.number().describe('Spans, log records and metric points acknowledged since the start.'),
  exporters: z.array(
    z.object({
      name: z.string(),
      backlog_bytes: z.number(),
      oldest_at: time,
      last_delivered_at: time,
      last_error: z.string().nullable(),
    }),
  ),
  scoring: z.object({
    backlog_bytes: z.number(),
    pending_turns: z.number(),
    oldest_pending_at: time,
    open_conversations: z.number(),
  }),
  judge: z
    .object({
      model: z.string().nullable(),
      budget: z.array(limit).describe('The limits of `judge.budget`. `spent` includes runs and calibration.'),
      other_budgets: z.array(limit.extend({ of: z.string().describe('`judges.NAME` or `evals.NAME`.') })),
      judges: z.array(
        z.object({
          key: z.string().describe('`judge` or `judges.NAME`.'),
          model: z.string().nullable(),
          tokens_today: z.number().describe('In this UTC day, by live evals, runs and calibration.'),
          usd_today: z.number().nullable().describe('Null where it has no `prices`.'),
        }),
      ),
    })
    .nullable()
    .describe('Null where no judge is configured.'),
  evals: z.array(
    z.object({
      name: z.string(),
      evaluators: z.array(z.string()),
      unmatched: z
        .object({ why: z.string(), service_names: z.array(z.string()), agent_names: z.array(z.string()) })
        .nullable()
        .describe('Set where turns have arrived and this eval has matched none, with the names that it saw.'),
    }),
  ),
});

export type Status = z.output<typeof status>;

export const statusRoutes = {
  getStatus: {
    method: 'GET',
    path: '/status',
    summary: 'What the running sidecar is doing now',
    input: z.strictObject({}),
    output: status,
  },
} satisfies Routes;
