import type { Queries } from '../database/database.ts';
import { allOf, isIn, raw, sql, type Sql } from '../database/sql.ts';
import { hasDimensions } from '../results/dimension-sums.ts';
import { isOfTraces } from '../results/reader.ts';
import { storedId, userHash } from '../results/schema.ts';
import { conditionsOf } from '../results/slice.ts';
import { findTurnIds, resultCondition, type TurnFilter } from '../results/turn-list.ts';
import { hasFacet, type ListedDimension } from './facts.ts';
import { isDisliked, passedJudges } from './opinions.ts';
import { idRangeOf } from './samples.ts';
import { phraseMatches } from './search.ts';

/** A search's conditions. A turn must meet all that are given. */
export interface TurnSearch {
  /** From `searchWords`. */
  phrase?: string[] | undefined;
  /** From `turnsWithId`. */
  hasId?: Sql | undefined;
  conversationId?: string | undefined;
  user?: string | undefined;
  topicIds?: number[] | undefined;
  language?: string | undefined;
  facets: [ListedDimension, string][];
  dimensions: [string, string][];
  feedback?: 'positive' | 'negative' | undefined;
  isDisputed?: boolean | undefined;
  from?: number | undefined;
  to?: number | undefined;
}

const LARGEST = Number.MAX_SAFE_INTEGER;

/** A condition on `turns`, if any turn has `id` as its trace, conversation, user or response id. */
export async function turnsWithId(
  database: Queries,
  id: string,
  traceId: string | undefined,
): Promise<Sql | undefined> {
  const conditions = [
    ...(traceId ? [isOfTraces([traceId])] : []),
    sql`conversation_id = ${storedId(id)}`,
    sql`user_hash = ${userHash(id)}`,
    sql`response_id = ${storedId(id)}`,
  ];
  const found = await database.batch(
    conditions.map((condition) => sql`SELECT 1 AS one FROM turns WHERE ${condition} LIMIT 1`),
  );
  return conditions.find((_, index) => found[index]!.rows.length > 0);
}

/**
 * The table to walk from the newest turn down, with its column of turn ids. It is the one with the fewest rows to look
 * at, so that a page is full long before the end.
 */
async function startOf(
  database: Queries,
  search: TurnSearch,
  { status }: TurnFilter,
  { criteria, last }: { criteria: Sql | undefined; last: number },
): Promise<{ table: Sql; id: string; condition?: Sql } | undefined> {
  const { phrase, hasId, conversationId, user, topicIds, facets, feedback, isDisputed } = search;
  if (phrase) return { ...(await phraseMatches(database, phrase, last)), id: 'turn_search.rowid' };
  if (hasId || conversationId !== undefined || user !== undefined) return undefined;
  if (feedback || isDisputed) {
    return {
      table: sql`feedback AS given`,
      id: 'given.turn_id',
      condition: sql`given.positive = ${feedback === 'positive'}`,
    };
  }
  const filed = { table: sql`turn_facts AS filed`, id: 'filed.turn_id' };
  const toolError = facets.find(([dimension]) => dimension === 'tool_error');
  if (toolError) return { ...filed, condition: sql`filed.tool_failed = 1 AND ${hasFacet(...toolError)}` };
  if (topicIds?.length === 1) return { ...filed, condition: sql`filed.topic_id = ${topicIds[0]}` };
  if (status === 'failed')
    return {
      table: sql`results AS failure`,
      id: 'failure.turn_id',
      condition: allOf(sql`failure.passed = 0`, criteria),
    };
  return undefined;
}

/** The newest turns below the id `before` that match both `search` and `filter`. */
export async function searchTurnIds(
  database: Queries,
  search: TurnSearch,
  filter: TurnFilter,
  limit: number,
  before: number,
): Promise<number[]> {
  const { phrase, hasId, conversationId, user, topicIds, language, feedback, isDisputed, from, to } = search;
  const { criteria, sources } = await conditionsOf(database, filter);
  const ofFacts = [
    topicIds && sql`topic_id ${isIn(topicIds)}`,
    language !== undefined && sql`language = ${language}`,
    ...search.facets.map(([dimension, value]) => hasFacet(dimension, value)),
  ];
  const ofTurn = [
    hasId,
    conversationId !== undefined && sql`conversation_id = ${storedId(conversationId)}`,
    user !== undefined && sql`user_hash = ${userHash(user)}`,
    from !== undefined && sql`+received_at >= ${Math.ceil(from)}`,
    to !== undefined && sql`+received_at < ${Math.ceil(to)}`,
    search.dimensions.length > 0 && hasDimensions(Object.fromEntries(search.dimensions)),
    ofFacts.some(Boolean) && sql`EXISTS (SELECT 1 FROM turn_facts WHERE ${allOf(sql`turn_id = turns.id`, ...ofFacts)})`,
    (feedback === 'negative' || isDisputed) && isDisliked,
    feedback === 'positive' && sql`(SELECT min(positive) FROM feedback WHERE feedback.turn_id = turns.id) = 1`,
    isDisputed && passedJudges(criteria),
  ];
  if (!phrase && !ofTurn.some(Boolean)) return findTurnIds(database, filter, limit, before);

  const isTimed = from !== undefined || to !== undefined;
  const range = isTimed
    ? await idRangeOf(database, { from: Math.ceil(from ?? 0), to: Math.ceil(to ?? LARGEST) })
    : { first: 0, last: LARGEST };
  if (!range || phrase?.length === 0 || topicIds?.length === 0) return [];
  const ofResult = resultCondition(filter, criteria);
  const last = Math.min(range.last, before - 1);
  const start = await startOf(database, search, filter, { criteria, last });
  const id = raw(start?.id ?? 'turns.id');
  const where = allOf(
    start?.condition,
    start && sql`turns.id = ${id}`,
    // The bounds are inlined, because SQLite's text index reads a bound number as a float and then ignores the range.
    sql`${id} BETWEEN ${raw(String(range.first))} AND ${raw(String(last))}`,
    sources,
    ...ofTurn,
    (criteria || filter.status || filter.reason !== undefined) &&
      sql`EXISTS (SELECT 1 FROM results WHERE results.turn_id = turns.id AND ${ofResult})`,
  );
  const rows = await database.all<{ id: number }>(sql`
    SELECT DISTINCT ${id} AS id FROM ${start ? sql`${start.table} CROSS JOIN turns` : sql`turns`}
    WHERE ${where} ORDER BY 1 DESC LIMIT ${limit}`);
  return rows.map((row) => row.id);
}

export interface TurnContext {
  id: number;
  conversationId: string | null;
  /** JSON. */
  dimensions: string | null;
  topicId: number | null;
}

export function contextsOf(database: Queries, ids: number[]): Promise<TurnContext[]> {
  return database.all(sql`SELECT id, conversation_id AS conversationId, dimensions, topic_id AS topicId
    FROM turns LEFT JOIN turn_facts ON turn_id = id WHERE id ${isIn(ids)}`);
}

const RECENT_TURNS = 5000;

/** The different sets of dimensions that recent turns have, as JSON. */
export async function recentDimensions(database: Queries): Promise<{ dimensions: string }[]> {
  return database.all(sql`SELECT DISTINCT dimensions FROM (SELECT dimensions FROM turns ORDER BY id DESC LIMIT ${RECENT_TURNS}) AS recent
    WHERE dimensions IS NOT NULL`);
}
