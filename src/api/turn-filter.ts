import { z } from 'zod';

const name = z.string().optional();

/** Given as milliseconds since the epoch or in ISO 8601, and passed on as milliseconds. */
export const instant = z.union(
  [z.number(), z.union([z.iso.datetime({ offset: true }), z.iso.date()]).transform((text) => Date.parse(text))],
  { error: 'A time is milliseconds since the epoch, or ISO 8601 with its zone, such as 2027-01-04T09:00:00Z' },
);

/** When a turn arrived. */
export const period = {
  from: instant.optional().describe('Only turns that arrived at or after this time.'),
  to: instant.optional().describe('Only turns that arrived before this time.'),
};

/** Where a turn came from. */
export const source = { service_name: name, agent_name: name, agent_version: name, model: name };

export const dimensions = z
  .record(z.string(), z.string())
  .optional()
  .describe('Only turns with these values of declared dimensions, as JSON.');

/** The filters that a finding, a topic or the search box leads to. A declared dimension is a filter under its own key. */
export const turnSearch = {
  q: z
    .string()
    .max(1000)
    .optional()
    .describe('A phrase; a conversation, user or response id; a trace id, with or without dashes; a traceparent.'),
  conversation_id: name,
  user: name.describe("The turn's `user.id` or `enduser.id`."),
  topic: name.describe("A topic's id or name."),
  tool: name.describe('Only turns that called this tool. Like the next two, it takes one value a line.'),
  tool_error: name.describe('Only turns in which this tool failed.'),
  document: name.describe('Only turns that retrieved the document with this id, as a finding gives it.'),
  language: name.describe("The language of the user's message, such as `nl`."),
  feedback: z.enum(['positive', 'negative']).optional(),
  disputed: z.boolean().optional().describe('Only turns that a judge passed and the user did not.'),
  ...period,
};

export type TurnSearchInput = z.output<z.ZodObject<typeof turnSearch>>;
