// What is known of a turn apart from its scores. It holds no conversation text, so it is kept as long as they are.
import type { Database, Queries } from '../database/database.ts';
import { insertRows, isIn, rowLock, sql, type Sql } from '../database/sql.ts';
import { addToSearch } from './search.ts';

/** The dimensions of which a turn can have several values. */
export const LISTED_DIMENSIONS = ['tool', 'tool_error', 'document'] as const;

export type ListedDimension = (typeof LISTED_DIMENSIONS)[number];

export interface TurnFacts {
  turnId: number;
  /** How many turns of the real traffic it stands for. Null for a conversation, and where no eval selected it. */
  weight: number | null;
  topicId: number | null;
  language: string | null;
  /** From `facetList`. */
  facets: string;
  latencyMs: number | null;
  inputTokens: number | null;
  outputTokens: number | null;
  /** Null where it called no tool. */
  toolFailed: boolean | null;
  /** Null where its answer could not be read. */
  refused: boolean | null;
}

const LONGEST_VALUE = 200;

export function facetOf(dimension: ListedDimension, value: string): string {
  return `${dimension}=${value.slice(0, LONGEST_VALUE).replaceAll(/[\n\0]/g, ' ')}`;
}

/** One on each line, with a line break at both ends, so that a facet is found as a substring. */
export const facetList = (facets: string[]): string => (facets.length === 0 ? '' : `\n${facets.join('\n')}\n`);

export function hasFacet(dimension: ListedDimension, value: string): Sql {
  return sql`replace(facets, ${facetList([facetOf(dimension, value)])}, '') != facets`;
}

/** Turns are indexed in the order of their ids. */
const LAST_INDEXED = sql`(SELECT last_turn_id FROM index_progress)`;

export async function indexProgress(database: Queries): Promise<{ lastIndexed: number; unindexed: number }> {
  return (await database.get(sql`
    SELECT ${LAST_INDEXED} AS lastIndexed, (SELECT count(*) FROM turns WHERE id > ${LAST_INDEXED}) AS unindexed`))!;
}

export interface UnindexedTurn {
  id: number;
  isConversation: 0 | 1;
  /** The highest chance that any eval had of selecting it, before any budget. Older turns have it from their results. */
  probability: number | null;
}

const UNINDEXED = sql`CASE WHEN level = 'conversation' THEN 1 ELSE 0 END AS isConversation,
  coalesce(sample_rate * coalesce(upstream_probability, 1), (SELECT max(probability) FROM results
    WHERE turn_id = turns.id AND turns.level = 'turn' AND coalesce(reason, '') != 'over_budget')) AS probability`;

export async function hasUnindexedTurns(database: Queries): Promise<boolean> {
  const select = sql`SELECT id FROM turns WHERE id > ${LAST_INDEXED} UNION ALL SELECT turn_id FROM regained_texts LIMIT 1`;
  return (await database.get(select)) !== undefined;
}

export async function unindexedTurns(database: Database, limit: number): Promise<UnindexedTurn[]> {
  const upTo = (last: number): Promise<(UnindexedTurn & { distance: number })[]> =>
    database.all(sql`
      SELECT id, id - ${LAST_INDEXED} AS distance, ${UNINDEXED}
      FROM turns WHERE id > ${LAST_INDEXED} AND id <= ${last} ORDER BY id LIMIT ${limit}`);
  const turns = await upTo(Number.MAX_SAFE_INTEGER);
  if (database.engine === 'sqlite' || turns.length === (turns.at(-1)?.distance ?? 0)) return turns;
  // PostgreSQL's writers commit out of order, so a gap in the ids may yet be filled. An empty transaction waits for
  // them all.
  await database.transaction(async () => {});
  return upTo(turns.at(-1)!.id);
}

/** Turns that were given their text after they were indexed. Some may have been deleted since. */
export function regainedTurns(database: Queries, limit: number): Promise<UnindexedTurn[]> {
  return database.all(sql`
    SELECT regained.turn_id AS id, ${UNINDEXED} FROM regained_texts AS regained LEFT JOIN turns ON turns.id = regained.turn_id
    WHERE regained.turn_id <= ${LAST_INDEXED} ORDER BY 1 LIMIT ${limit}`);
}

export interface Indexed {
  facts: TurnFacts[];
  words: Map<number, string[]>;
}

/** Leaves out deleted turns, and the words of those whose text has gone. */
async function addToIndex(tx: Queries, { facts, words }: Indexed): Promise<void> {
  // Locked, so that retention cannot take a turn's text and leave its words.
  const present = await tx.all<{ id: number; has_text: number }>(
    sql`SELECT id, has_text FROM turns WHERE id ${isIn(facts.map(({ turnId }) => turnId))} ORDER BY id ${rowLock('FOR SHARE')}`,
  );
  const hasText = new Map(present.map(({ id, has_text }) => [id, has_text > 0]));
  const rows = facts
    .filter(({ turnId }) => hasText.has(turnId))
    .map((fact) => ({
      turn_id: fact.turnId,
      weight: fact.weight,
      topic_id: fact.topicId,
      language: fact.language,
      facets: fact.facets,
      latency_ms: fact.latencyMs,
      input_tokens: fact.inputTokens,
      output_tokens: fact.outputTokens,
      tool_failed: fact.toolFailed,
      refused: fact.refused,
    }));
  const texts = [...words].flatMap(([turnId, own]) => (hasText.get(turnId) ? { turnId, words: own } : []));
  // An imported turn whose text had gone brought its facts along.
  await tx.batch([insertRows('turn_facts', rows, 'ON CONFLICT DO NOTHING'), addToSearch(tx.engine, texts)]);
}

/** Saves nothing if another process has indexed any of these turns since they were read. */
export function saveFacts(database: Database, indexed: Indexed): Promise<void> {
  const { facts } = indexed;
  const work = async (tx: Queries): Promise<void> => {
    const advance = sql`UPDATE index_progress SET last_turn_id = ${facts.at(-1)!.turnId} WHERE last_turn_id < ${facts[0]!.turnId}`;
    if ((await tx.run(advance)) > 0) await addToIndex(tx, indexed);
  };
  return database.transaction(work, { isConcurrent: true, isUnsynced: true });
}

/** For `regainedTurns`. One that has lost its text again keeps the facts that it has. */
export function replaceFacts(database: Database, indexed: Indexed): Promise<void> {
  const ids = isIn(indexed.facts.map(({ turnId }) => turnId));
  const work = async (tx: Queries): Promise<void> => {
    await tx.batch([
      sql`DELETE FROM regained_texts WHERE turn_id ${ids}`,
      sql`DELETE FROM turn_facts WHERE turn_id IN (SELECT turn_id FROM turn_texts WHERE turn_id ${ids})`,
      sql`DELETE FROM turn_search WHERE rowid ${ids}`,
    ]);
    await addToIndex(tx, indexed);
  };
  return database.transaction(work, { isUnsynced: true });
}

export interface TopicHolder {
  id: number;
  topic: number | null;
  conversation: string;
  asker: string;
}

/** The newest indexed turns whose text is kept, oldest first. */
export async function recentTopicHolders(database: Queries, limit: number): Promise<TopicHolder[]> {
  const rows = await database.all<TopicHolder>(sql`
    SELECT id, topic_id AS topic, coalesce(conversation_id, trace_id) AS conversation,
      coalesce(user_hash, conversation_id, trace_id) AS asker
    FROM turn_texts CROSS JOIN turn_facts CROSS JOIN turns
    WHERE turn_facts.turn_id = turn_texts.turn_id AND id = turn_texts.turn_id AND weight IS NOT NULL
      AND turn_texts.turn_id <= ${LAST_INDEXED}
    ORDER BY turn_texts.turn_id DESC LIMIT ${limit}`);
  return rows.reverse();
}

export function moveToTopic(topicId: number | null, turnIds: number[]): Sql {
  return sql`UPDATE turn_facts SET topic_id = ${topicId} WHERE turn_id ${isIn(turnIds)}`;
}
