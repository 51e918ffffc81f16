import { z } from 'zod';
import { DEFAULT_FEEDBACK_NAME, LONGEST_COMMENT, LONGEST_FEEDBACK_NAME } from '../model/feedback.ts';
import { traceIdIn } from '../model/trace-id.ts';
import type { Routes } from './route.ts';

export const feedbackRoutes = {
  addFeedback: {
    method: 'POST',
    path: '/feedback',
    summary: "Record a user's opinion of an answer, before or after its turn has arrived",
    input: z
      .strictObject({
        trace_id: z
          .string()
          .refine(traceIdIn, { error: 'Expected 32 hexadecimal digits, with or without dashes, or a traceparent' })
          .optional(),
        response_id: z.string().min(1).max(500).optional().describe("The turn's `gen_ai.response.id`."),
        value: z.union([z.boolean(), z.number()], { error: 'Expected true, false or a number' }),
        name: z
          .string()
          .min(1)
          .max(LONGEST_FEEDBACK_NAME)
          .default(DEFAULT_FEEDBACK_NAME)
          .describe('A later value under the same name replaces the earlier one.'),
        comment: z.string().max(LONGEST_COMMENT).nullish(),
        scale: z
          .strictObject({ min: z.number(), max: z.number() })
          .refine(({ min, max }) => min < max, { error: 'min must be below max' })
          .optional()
          .describe('The worst and best value. By default it is 0 to 1, 1 to 5, or whichever fits the values so far.'),
      })
      .refine(({ trace_id, response_id }) => trace_id ?? response_id, { error: 'Give a trace_id or a response_id' }),
    output: z.object({
      turn: z.int().nullable().describe("The turn's id; null until the turn arrives."),
      positive: z.boolean().nullable(),
    }),
  },
} satisfies Routes;
