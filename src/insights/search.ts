import type { TurnSearchInput } from '../api/turn-filter.ts';
import { traceIdIn } from '../model/trace-id.ts';
import type { Queries } from '../store/database/database.ts';
import { LISTED_DIMENSIONS } from '../store/analysis/facts.ts';
import { turnsWithId, type TurnSearch } from '../store/analysis/turn-search.ts';
import { searchWords } from './search-words.ts';
import { readTopics } from './topics/tracker.ts';

/** What was typed into the search box is an id if any turn has it as one, and otherwise a phrase. */
async function meaningOf(database: Queries, typed: string): Promise<Pick<TurnSearch, 'hasId' | 'phrase'>> {
  const hasId = await turnsWithId(database, typed, traceIdIn(typed));
  return hasId ? { hasId } : { phrase: searchWords(typed) };
}

async function topicIdsOf(database: Queries, topic: string): Promise<number[]> {
  if (/^\d{1,9}$/.test(topic)) return [Number(topic)];
  return (await readTopics(database)).topics.filter(({ name }) => name === topic).map(({ id }) => id);
}

export async function searchOf(
  database: Queries,
  input: TurnSearchInput,
  dimensions: [string, string][],
): Promise<TurnSearch> {
  const typed = input.q?.trim();
  return {
    ...(typed ? await meaningOf(database, typed) : {}),
    conversationId: input.conversation_id,
    user: input.user,
    topicIds: input.topic === undefined ? undefined : await topicIdsOf(database, input.topic),
    language: input.language,
    facets: LISTED_DIMENSIONS.flatMap((dimension) =>
      (input[dimension]?.split('\n') ?? []).map((value): TurnSearch['facets'][number] => [dimension, value]),
    ),
    dimensions,
    feedback: input.feedback,
    isDisputed: input.disputed,
    from: input.from,
    to: input.to,
  };
}
