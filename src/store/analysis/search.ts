// The index holds each word as a hash, in its place. So both engines match alike, no search text is ever read as query
// syntax, and no readable word stays behind in an index page after its turn has gone.
import { crc32 } from 'node:zlib';
import { insertRows, perEngine, sql, type Engine, type Sql } from '../database/sql.ts';

/** PostgreSQL numbers the places of a text's words up to 16,383. */
const MOST_INDEXED_WORDS = 16_000;

const tokenOf = (word: string): string => crc32(word).toString(36);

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
export function hasPhrase(words: string[]): Sql {
  const tokens = words.map(tokenOf);
  return perEngine({
    sqlite: sql`turn_search MATCH ${`"${tokens.join(' ')}"`}`,
    postgres: sql`turn_search.words @@ CAST(${tokens.join(' <-> ')} AS tsquery)`,
  });
}
