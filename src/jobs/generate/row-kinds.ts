// The kinds of row that `generate` writes: a single request, the end of a conversation, or a simulated user's seed.
import { z } from 'zod';
import type { GenerationRequest } from '../../api/evals.ts';
import type { JsonObject } from '../../model/json.ts';
import { LONGEST_DESCRIPTION } from '../../model/script.ts';

export interface RowKind<Case = unknown> {
  system: string;
  schema: z.ZodType<Case>;
  tokensPerRow: number;
  /** `text` is what makes the row differ from others. */
  read(test: Case): { row: JsonObject; text: string };
}

const REQUESTS = `Write test cases for this AI agent: one for each entry of wanted, in that order, on its topic and in
its manner. The query is the user's own message, word for word, with concrete invented details and no placeholders.
Write in the language that the agent's users would. No two may ask the same thing, and none may repeat or reword one of
already_written or of the real requests. expected_behavior says in a sentence what a good answer does, and states no
fact about the business that you were not given.`;

const ENDINGS = `\nEach case is the end of a conversation. earlier holds the one to three exchanges before it, and the
query depends on them.`;

const SEEDS = `Write scenarios for testing this AI agent: one for each entry of wanted, in that order, on its topic and in
its manner. A model will play the user from test_case_description alone, over several messages. In three to five
sentences, say who the user is, how they write, what they want, which concrete invented details they give only when
asked, and how the request develops, such as by a follow-up or a change of mind. Say only what the user would know: not
the agent's rules or tools, and not the right answer. Write in the language that the agent's users would. No two may
be alike, and none may repeat one of already_written. desired_num_turns is how many messages the user needs, from 2 to 8.`;

const request = z.object({ query: z.string(), expected_behavior: z.string() });
const ending = z.object({ earlier: z.array(z.object({ user: z.string(), assistant: z.string() })), ...request.shape });
const seed = z.object({ test_case_description: z.string(), desired_num_turns: z.number() });

const requests: RowKind<z.output<typeof request>> = {
  system: REQUESTS,
  schema: request,
  tokensPerRow: 250,
  read: ({ query, expected_behavior }) => ({ row: { query: query.trim(), expected_behavior }, text: query }),
};

const endings: RowKind<z.output<typeof ending>> = {
  system: REQUESTS + ENDINGS,
  schema: ending,
  tokensPerRow: 600,
  read({ earlier, query, expected_behavior }) {
    const history = earlier.flatMap(({ user, assistant }) => [
      { role: 'user', content: user },
      { role: 'assistant', content: assistant },
    ]);
    const asked = history.length > 0 ? [...history, { role: 'user', content: query.trim() }] : query.trim();
    return { row: { query: asked, expected_behavior }, text: [query, ...earlier.map(({ user }) => user)].join(' ') };
  },
};

const seeds: RowKind<z.output<typeof seed>> = {
  system: SEEDS,
  schema: seed,
  tokensPerRow: 300,
  read({ test_case_description: written, desired_num_turns: turns }) {
    const text = written.trim().slice(0, LONGEST_DESCRIPTION).toWellFormed();
    const simulation_configuration = { desired_num_turns: Math.min(8, Math.max(2, Math.round(turns))) };
    return { row: { test_case_description: text, simulation_configuration }, text };
  },
};

export function rowKindOf({ evaluation_level, conversation_mode }: GenerationRequest): RowKind {
  if (evaluation_level !== 'conversation') return requests;
  return conversation_mode === 'static' ? endings : seeds;
}
