// Who speaks to the target: a single row, or a script. `simulated-user.ts` has the third kind.
import type { JsonObject } from '../../../model/json.ts';
import { textOf } from '../../../model/row-messages.ts';
import type { Turn } from '../../../model/turn.ts';

/** One message and its reply, as the person who sent it saw them. */
export interface Exchange {
  query: string;
  reply: string;
}

/**
 * Gives the next message as a dataset row, or undefined at the end of the conversation. A UserError that it throws is
 * its own failure, and not the target's.
 */
export type User = (earlier: readonly Exchange[]) => Promise<JsonObject | undefined>;

export function scriptedUser(script: JsonObject[]): User {
  return async ({ length }) => script[length];
}

/** Converts a row with history into a script that plays its user messages in order. */
export function scriptLeadingTo({ history, query, system, fields }: Turn, row: JsonObject): JsonObject[] {
  const { messages: _messages, conversation: _conversation, ...columns } = { system, ...fields, ...row } as JsonObject;
  const earlier = history.filter(({ role }) => role === 'user').map(textOf);
  return [...earlier, query].map((message) => ({ ...columns, query: message }));
}
