// The index holds a hash of each word, with its position. So both engines match alike, search text is never read as
// query syntax, and no readable word stays in an index page after its turn has gone.
import { crc32 } from 'node:zlib';
import { rememberWords } from '../../model/remember-words.ts';
import type { Queries } from '../database/database.ts';
import { insertRows, perEngine, sql, type Engine, type Sql } from '../database/sql.ts';

/** PostgreSQL numbers the places of a text's words up to 16,383. */
const MOST_INDEXED_WORDS = 16_000;

/** A phrase counts as rare if fewer than `turns` of the latest `among` turns have it. */
const RARE = { turns: 5, among: 2000 };

const tokenOf = rememberWords((word) => crc32(word).toString(36));

export function addToSearch(engine: Engine, texts: { turnId: number; words: string[] }[]): Sql {
  const placed = (word: string, at: number): string =>
    engine === 'sqlite' ? tokenOf(word) : `${tokenOf(word)}:${at + 1}`;
  return insertRows(
    'turn_search',
    texts.map(({ turnId, words }) => ({
      rowid: turnId,
      words: words.slice(0, MOST_INDEXED_WORDS).map(placed).join(' '),
    })),
  );
}

/** A condition on `turn_search`: these words follow each other. */
function hasPhrase(words: string[]): Sql {
  const tokens = words.map(tokenOf);
  return perEngine({
    sqlite: sql`turn_search MATCH ${`"${tokens.join(' ')}"`}`,
    postgres: sql`turn_search.words @@ CAST(${tokens.join(' <-> ')} AS tsquery)`,
  });
}

/**
 * What to read as `turn_search` for the turns up to the id `last` that have this phrase, and the condition on it.
 *
 * PostgreSQL takes a phrase to be as common as its words are together. For a rare phrase of common words it would then
 * read every turn, expecting to fill a page soon. `OFFSET 0` makes it find all the matches in the index first.
 */
export async function phraseMatches(
  database: Queries,
  words: string[],
  last: number,
): Promise<{ table: Sql; condition?: Sql }> {
  const plain = { table: sql`turn_search`, condition: hasPhrase(words) };
  if (database.engine === 'sqlite' || words.length === 1) return plain;
  const recent = await database.all(sql`
    SELECT rowid FROM (SELECT * FROM turn_search WHERE rowid <= ${last} ORDER BY rowid DESC LIMIT ${RARE.among}) AS turn_search
    WHERE ${plain.condition} LIMIT ${RARE.turns}`);
  if (recent.length === RARE.turns) return plain;
  return { table: sql`(SELECT rowid FROM turn_search WHERE ${plain.condition} OFFSET 0) AS turn_search` };
}
