import { z } from 'zod';
import type { Routes } from './route.ts';

export const traceIdSchema = z
  .string()
  .regex(/^[\da-f]{32}$/i, { error: 'Expected a trace id of 32 hex digits' })
  .toLowerCase();

const erased = z.object({
  traces: z.number().describe('How many traces were looked for.'),
  records: z.number().describe('Spans and log records removed from the log and from set-aside files.'),
  turns: z.number().describe('Stored turns removed, with their results.'),
  run_items: z.number(),
  labels: z.number(),
});

export type Erased = z.output<typeof erased>;

export const eraseRoutes = {
  deleteTrace: {
    method: 'DELETE',
    path: '/traces/{trace_id}',
    summary: 'Delete a trace from everything stored',
    input: z.strictObject({ trace_id: traceIdSchema }),
    output: erased,
  },
  deleteConversation: {
    method: 'DELETE',
    path: '/conversations/{conversation_id}',
    summary: "Delete a conversation's traces from everything stored",
    input: z.strictObject({ conversation_id: z.string().min(1) }),
    output: erased,
  },
  deleteUser: {
    method: 'DELETE',
    path: '/users/{user_id}',
    summary: "Delete a user's traces from everything stored",
    input: z.strictObject({ user_id: z.string().min(1) }),
    output: erased,
  },
} satisfies Routes;
