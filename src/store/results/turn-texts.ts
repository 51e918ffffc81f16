import type { Queries } from '../database/database.ts';
import { insertRows, isIn, rowLock, sql, type Sql } from '../database/sql.ts';
import type { StoredTurn } from './batch.ts';
import { hashesOf, unpackTurn, withoutShared, type Packed, type PackedTurn } from './turn-packing.ts';

/**
 * Adds the pieces that are not stored yet, and gives the statements that store the turns' own rows, with the bytes that
 * all of it adds. A piece that is found is locked, so that retention leaves it.
 */
export async function addTexts(tx: Queries, texts: Map<number, Packed>): Promise<{ statements: Sql[]; bytes: number }> {
  const pieces = new Map<string, string>();
  for (const packed of texts.values()) for (const [hash, json] of packed.pieces) pieces.set(hash, json);
  const ids = new Map<string, number>();
  const learn = async (statement: Sql): Promise<void> => {
    for (const { id, hash } of await tx.all<{ id: number; hash: string }>(statement)) ids.set(hash, id);
  };
  const missing = (): string[] => [...pieces.keys()].filter((hash) => !ids.has(hash));

  let bytes = 0;
  // It goes round again only where another writer added a piece at the same moment.
  while (ids.size < pieces.size) {
    await learn(
      sql`SELECT id, hash FROM messages WHERE hash ${isIn(missing())} ORDER BY +id ${rowLock('FOR KEY SHARE')}`,
    );
    // In one order for all writers, so that two who add the same pieces cannot deadlock.
    const added = missing()
      .sort()
      .map((hash) => ({ hash, content: pieces.get(hash)! }));
    if (added.length > 0) await learn(insertRows('messages', added, 'ON CONFLICT DO NOTHING RETURNING id, hash'));
    for (const { hash, content } of added) if (ids.has(hash)) bytes += Buffer.byteLength(content);
  }

  const rows = [];
  const links = [];
  for (const [turnId, packed] of texts) {
    bytes += Buffer.byteLength(packed.json);
    rows.push({ turn_id: turnId, position: 0, turn: packed.json });
    for (const hash of packed.pieces.keys()) links.push({ turn_id: turnId, message_id: ids.get(hash)! });
  }
  return { statements: [insertRows('turn_texts', rows), insertRows('turn_messages', links)], bytes };
}

/** Removes those of the pieces that no turn uses any more, and gives their sizes. */
async function removeUnusedPieces(tx: Queries, ids: number[]): Promise<{ bytes: number }[]> {
  if (ids.length === 0) return [];
  const among = sql`messages WHERE id ${isIn(ids)}`;
  const unused = sql`${among} AND NOT EXISTS (SELECT 1 FROM turn_messages WHERE message_id = messages.id)`;
  let locked = unused;
  if (tx.engine === 'postgres') {
    // Two transactions that remove a piece's last two users would each see the other's user. This lock makes them take
    // turns.
    await tx.run(sql`SELECT id FROM ${among} ORDER BY id FOR NO KEY UPDATE`);
    // This waits for a writer that has just found the piece, whose turn the next statement then sees.
    const rows = await tx.all<{ id: number }>(sql`SELECT id FROM ${unused} ORDER BY id FOR UPDATE`);
    locked = sql`${unused} AND id ${isIn(rows.map(({ id }) => id))}`;
  }
  return tx.all(sql`DELETE FROM ${locked} RETURNING octet_length(content) AS bytes`);
}

/**
 * Removes these turns' text, and each shared piece that no other turn uses. `removedRows` are those of turns and results
 * that went before. Call it last, since all writers wait for the totals from here until the commit.
 */
export async function removeTexts(tx: Queries, turnIds: number[], removedRows: number = 0): Promise<void> {
  const [texts, links] = await tx.batch<[{ bytes: number }, { id: number }, ...unknown[]]>([
    sql`DELETE FROM turn_texts WHERE turn_id ${isIn(turnIds)} RETURNING octet_length(turn) AS bytes`,
    sql`DELETE FROM turn_messages WHERE turn_id ${isIn(turnIds)} RETURNING message_id AS id`,
    sql`DELETE FROM turn_search WHERE rowid ${isIn(turnIds)}`,
    sql`UPDATE feedback SET comment = NULL WHERE turn_id ${isIn(turnIds)} AND is_unexported = 0`,
  ]);
  const pieces = await removeUnusedPieces(tx, [...new Set(links.rows.map(({ id }) => id))]);
  const bytes = [...texts.rows, ...pieces].reduce((sum, row) => sum + row.bytes, 0);
  await tx.run(sql`UPDATE totals SET text_bytes = text_bytes - ${bytes}, score_rows = score_rows - ${removedRows}`);
}

/** Removes these turns with their text, results and feedback. The sums behind the trends stay, as they name no one. */
export async function removeTurns(tx: Queries, turnIds: number[]): Promise<void> {
  const [results, , turns] = await tx.batch<[unknown, unknown, unknown, ...unknown[]]>([
    sql`DELETE FROM results WHERE turn_id ${isIn(turnIds)}`,
    sql`DELETE FROM open_conversations WHERE turn_id ${isIn(turnIds)}`,
    sql`DELETE FROM turns WHERE id ${isIn(turnIds)}`,
    sql`DELETE FROM turn_facts WHERE turn_id ${isIn(turnIds)}`,
    sql`DELETE FROM feedback WHERE turn_id ${isIn(turnIds)}`,
  ]);
  await removeTexts(tx, turnIds, results.changes + turns.changes);
}

/**
 * Those of the turns that still have their text, by id and in the order of their ids.
 * With `isBrief` they come without system prompt, history and tool definitions, which are most of their bytes.
 */
export async function readTurns(
  database: Queries,
  turnIds: number[],
  { isBrief = false } = {},
): Promise<Map<number, StoredTurn>> {
  const rows = await database.all<{ id: number; receivedAt: number; turn: string }>(sql`
    SELECT id, received_at AS receivedAt, turn FROM turn_texts JOIN turns ON id = turn_id
    WHERE turn_id ${isIn(turnIds)} ORDER BY turn_id`);
  const parsed = rows.map(({ id, receivedAt, turn }) => {
    const whole: PackedTurn = JSON.parse(turn);
    const packed = isBrief ? withoutShared(whole) : whole;
    return { id, receivedAt, packed, hashes: hashesOf(packed) };
  });
  const allHashes = [...new Set(parsed.flatMap(({ hashes }) => hashes))];
  const select = sql`SELECT hash, content FROM messages WHERE hash ${isIn(allHashes)}`;
  const found = allHashes.length === 0 ? [] : await database.all<{ hash: string; content: string }>(select);
  const pieces = new Map(found.map(({ hash, content }) => [hash, content]));
  const jsonOf = (hash: string): string => pieces.get(hash)!;
  return new Map(
    parsed
      // A turn may have been removed between the two reads.
      .filter(({ hashes }) => hashes.every((hash) => pieces.has(hash)))
      .map(({ id, receivedAt, packed }) => [id, { id, receivedAt, turn: unpackTurn(packed, jsonOf) }]),
  );
}
