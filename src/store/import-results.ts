import { randomBytes } from 'node:crypto';
import type { Database, Queries } from './database/database.ts';
import { insertRows, isIn, joined, raw, sql, type SqlValue } from './database/sql.ts';
import { idOfRow } from './results/name-ids.ts';
import { turnRecords } from './results/reader.ts';
import {
  addToRollups,
  ROLLUP_KEYS,
  Rollups,
  type Counted,
  type RollupRow,
  type RollupTable,
} from './results/rollups.ts';
import { RESULTS } from './results/schema.ts';
import { readState, saveState, updateState } from './results/state.ts';
import { packTurn, type Packed } from './results/turn-packing.ts';
import { insertTurns } from './results/turn-rows.ts';
import { addTexts, readTurns } from './results/turn-texts.ts';
import type { Store } from './store.ts';

const TURNS_PER_STEP = 250;
const SUMS_PER_STEP = 5000;
const IF_ABSENT = 'ON CONFLICT DO NOTHING';
/** The budget, the alerts, the risk models and the key of test traces. Other state names turns by id, and is worked out again. */
const PORTABLE_STATE = sql`name IN ('judge_budget', 'alerts', 'starts', 'test_trace_key') OR name LIKE 'risk %'`;

type Row = Record<string, SqlValue>;
type TurnRow = Row & { id: number; source_id: number; trace_id: string };

/** Kept in the target, and changed in the transaction of each step, so that an import can be repeated or resumed. */
interface Progress {
  /** The folder's id of the last turn that was looked at. */
  lastTurnId: number;
  /** The folder's last turn when its sums were copied. The results of later turns are added to the sums one by one. */
  summedUpTo: number;
}

/** From the folder's ids to the target's. */
type Ids = Map<number, number>;

const withoutIds = (rows: Row[]): Row[] =>
  rows.map((row) => Object.fromEntries(Object.entries(row).filter(([name]) => name !== 'id')));

async function copyNames(from: Queries, to: Queries, table: 'sources' | 'criteria'): Promise<Ids> {
  const ids: Ids = new Map();
  for (const { id, criterion, ...unique } of await from.all<Record<string, string>>(
    sql`SELECT * FROM ${raw(table)} ORDER BY id`,
  )) {
    ids.set(Number(id), await idOfRow(to, table, unique, criterion === undefined ? {} : { criterion }));
  }
  return ids;
}

class ResultImport {
  readonly #from: Database;
  readonly #name: string;
  readonly #sources: Ids;
  readonly #criteria: Ids;

  constructor(from: Database, name: string, ids: { sources: Ids; criteria: Ids }) {
    this.#from = from;
    this.#name = name;
    this.#sources = ids.sources;
    this.#criteria = ids.criteria;
  }

  /** The sums reach back further than the turns do, so they are copied and not worked out again. */
  async copySums(tx: Queries): Promise<void> {
    if (await readState(tx, this.#name)) return;
    await this.#copyRollups(tx, 'rollups');
    await this.#copyRollups(tx, 'dimension_rollups');
    const { id } = (await this.#from.get<{ id: number }>(sql`SELECT last_turn_id AS id FROM totals`))!;
    await tx.batch([
      insertRows(
        'feedback',
        withoutIds(await this.#from.all<Row>(sql`SELECT * FROM feedback WHERE turn_id IS NULL`)),
        IF_ABSENT,
      ),
      // If several folders are imported, the first one's state is kept.
      insertRows(
        'state',
        await this.#from.all<Row>(sql`SELECT name, value FROM state WHERE ${PORTABLE_STATE}`),
        IF_ABSENT,
      ),
      insertRows('deletions', await this.#from.all<Row>(sql`SELECT key, time FROM deletions ORDER BY seq`)),
    ]);
    await saveState(tx, this.#name, { lastTurnId: 0, summedUpTo: id } satisfies Progress);
  }

  /** Gives how many turns were new to the target, or undefined when none is left. */
  async copySomeTurns(tx: Queries): Promise<number | undefined> {
    const progress = (await readState<Progress>(tx, this.#name))!;
    const turns = await this.#from.all<TurnRow>(
      sql`SELECT * FROM turns WHERE id > ${progress.lastTurnId} ORDER BY id LIMIT ${TURNS_PER_STEP}`,
    );
    if (turns.length === 0) return undefined;
    const traceIds = turns.map((row) => row.trace_id);
    const deleted = await tx.all<{ key: string }>(sql`SELECT key FROM deletions WHERE key ${isIn(traceIds)}`);
    const kept = turns.filter((row) => !deleted.some(({ key }) => key === row.trace_id));
    const newIds = await insertTurns(
      tx,
      kept.map((row) => ({ ...row, source_id: this.#sources.get(row.source_id) })),
    );
    const ids: Ids = new Map(
      kept.flatMap(({ id }, index) => (newIds[index] === undefined ? [] : [[id, newIds[index]]])),
    );

    const texts = new Map<number, Packed>();
    for (const [id, { turn }] of await readTurns(this.#from, [...ids.keys()])) texts.set(ids.get(id)!, packTurn(turn));
    const text = await addTexts(tx, texts);
    // Without an owner, pending work goes to the first sidecar that has its eval.
    const results = (await this.#rowsOf<{ criterion_id: number }>('results', ids)).map((row) => ({
      ...row,
      criterion_id: this.#criteria.get(row.criterion_id),
      owner: null,
    }));
    // The target works out the facts of the other turns from their text. Its topics are its own.
    const withoutText: Ids = new Map([...ids].filter(([, newId]) => !texts.has(newId)));
    const facts = (await this.#rowsOf('turn_facts', withoutText)).map((row) => ({ ...row, topic_id: null }));
    await tx.batch([
      ...text.statements,
      insertRows('turn_facts', facts),
      insertRows('results', results),
      insertRows('open_conversations', await this.#rowsOf('open_conversations', ids)),
      insertRows('feedback', withoutIds(await this.#rowsOf('feedback', ids)), IF_ABSENT),
      insertRows('outbox', await this.#outboxOf(ids)),
      sql`UPDATE totals SET text_bytes = text_bytes + ${text.bytes}, score_rows = score_rows + ${ids.size + results.length}`,
    ]);
    await addToSums(
      tx,
      [...ids].flatMap(([id, newId]) => (id > progress.summedUpTo ? newId : [])),
    );
    await saveState(tx, this.#name, { ...progress, lastTurnId: turns.at(-1)!.id });
    return ids.size;
  }

  async #copyRollups(tx: Queries, table: RollupTable): Promise<void> {
    const keys = ROLLUP_KEYS[table];
    const key = raw(keys.join());
    for (let after = sql`TRUE`; ;) {
      const rows = await this.#from.all<RollupRow>(
        sql`SELECT * FROM ${raw(table)} WHERE ${after} ORDER BY ${key} LIMIT ${SUMS_PER_STEP}`,
      );
      const last = rows.at(-1);
      if (!last) return;
      after = sql`(${key}) > (${joined(keys.map((column) => sql`${last[column]}`))})`;
      for (const row of rows) {
        row.criterion_id = this.#criteria.get(Number(row.criterion_id))!;
        if (table === 'rollups') row.source_id = this.#sources.get(Number(row.source_id))!;
      }
      await tx.run(addToRollups(table, rows));
    }
  }

  /** A table's rows of these turns, under their new ids. */
  async #rowsOf<Known>(table: string, ids: Ids): Promise<(Row & Known)[]> {
    const select = sql`SELECT * FROM ${raw(table)} WHERE turn_id ${isIn([...ids.keys()])}`;
    const rows = await this.#from.all<Row & Known & { turn_id: number }>(select);
    return rows.map((row) => ({ ...row, turn_id: ids.get(row.turn_id) }));
  }

  async #outboxOf(ids: Ids): Promise<Row[]> {
    const entries = await this.#from.all<{ results: string }>(sql`SELECT results FROM outbox`);
    const references = entries
      .flatMap(({ results }): [number, ...unknown[]][] => JSON.parse(results))
      .flatMap(([id, ...rest]) => (ids.has(id) ? [[ids.get(id)!, ...rest] as const] : []));
    const first = Math.min(...references.map(([id]) => id));
    return references.length === 0 ? [] : [{ first_turn_id: first, results: JSON.stringify(references) }];
  }
}

async function addToSums(tx: Queries, turnIds: number[]): Promise<void> {
  if (turnIds.length === 0) return;
  const places = await tx.all<Counted>(sql`
    SELECT criterion_id AS criterionId, source_id AS sourceId, received_at AS receivedAt, dimensions
    FROM results JOIN turns ON id = turn_id WHERE turn_id ${isIn(turnIds)} ORDER BY turn_id, criterion_id`);
  const rollups = new Rollups();
  for (const [index, { outcome, ...result }] of (await turnRecords(tx, turnIds))
    .flatMap(({ results }) => results)
    .entries()) {
    if (outcome.status !== 'pending') rollups.add({ ...result, outcome }, places[index]!);
  }
  await tx.batch(rollups.statements());
}

/**
 * Copies a data folder's live turns, results, feedback, sums and unfinished work, and gives how many turns were new to
 * `target`. Search, topics and findings are not copied, since a sidecar indexes every turn that is new to its store.
 */
export async function importResults(
  folder: Store,
  target: Store,
  onProgress?: (turns: number) => void,
): Promise<number> {
  if (!folder.has(RESULTS)) return 0;
  const [from, to] = [folder.database(RESULTS), target.database(RESULTS)];
  // Kept in the file itself, so that it is known again under any path.
  const name = await updateState<string>(
    from,
    'import_name',
    (known) => known ?? `import/${randomBytes(8).toString('hex')}`,
  );
  const ids = { sources: await copyNames(from, to, 'sources'), criteria: await copyNames(from, to, 'criteria') };
  const copy = new ResultImport(from, name, ids);
  await to.transaction((tx) => copy.copySums(tx));
  let total = 0;
  for (let count; (count = await to.transaction((tx) => copy.copySomeTurns(tx))) !== undefined;)
    onProgress?.((total += count));
  return total;
}
