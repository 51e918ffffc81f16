import type { Result } from '../../model/result.ts';
import type { Database, Queries } from '../database/database.ts';
import { insertRows, isIn, sql, type Sql, type SqlValue } from '../database/sql.ts';
import type { OutboxEntry, Outgoing, Pending, TurnWrite, Written } from './batch.ts';
import { NameIds } from './name-ids.ts';
import { addToOutbox, removeFromOutbox } from './outbox.ts';
import { reasonOf, Rollups } from './rollups.ts';
import { packTurn, type Packed } from './turn-packing.ts';
import { placeTurns, type TurnRow } from './turn-rows.ts';
import { addTexts } from './turn-texts.ts';

type ResultRow = Record<string, SqlValue> & { turn_id: number; criterion_id: number; status: string };

/** What the store already has for a result. */
type Earlier = { status: 'pending' | 'scored' } | { status: 'skipped' | 'errored'; reason: string };

const OUTCOME_COLUMNS = 'status reason score passed probability time detail details sampling owner is_judged'.split(
  ' ',
);
const OR_REPLACE = `ON CONFLICT (turn_id, criterion_id) DO UPDATE SET ${OUTCOME_COLUMNS.map((name) => `${name} = excluded.${name}`).join()}`;

function resultRow(turnId: number, criterionId: number, result: Result): ResultRow {
  const { outcome, sampling } = result;
  const scored = outcome.status === 'scored' ? outcome : undefined;
  return {
    turn_id: turnId,
    criterion_id: criterionId,
    status: outcome.status,
    reason: reasonOf(result),
    score: scored?.score,
    passed: scored?.passed,
    probability: result.probability,
    time: Math.floor(result.time),
    detail: outcome.status === 'scored' ? outcome.explanation : outcome.detail,
    details: scored?.details && JSON.stringify(scored.details),
    sampling: sampling && JSON.stringify(sampling),
    owner: null,
    is_judged: scored && result.criterion.judgeModel !== null ? 1 : null,
  };
}

function pendingRow(turnId: number, criterionId: number, pending: Pending, owner: string): ResultRow {
  return {
    turn_id: turnId,
    criterion_id: criterionId,
    status: 'pending',
    reason: pending.isAdmitted ? null : 'undecided',
    score: null,
    passed: null,
    probability: pending.probability,
    time: Math.floor(pending.since),
    detail: null,
    details: null,
    sampling: pending.sampling && JSON.stringify(pending.sampling),
    owner,
    is_judged: null,
  };
}

/** A result is stored once. The exception is a score from a later run, where an earlier one gave a skip or an error. */
function mayReplace(earlier: Earlier | undefined, status: string): boolean {
  return !earlier || earlier.status === 'pending' || (earlier.status !== 'scored' && status === 'scored');
}

async function earlierResults(tx: Queries, rows: Iterable<TurnRow>): Promise<Map<string, Earlier>> {
  const ids = [...rows].flatMap(({ id, isNew }) => (isNew ? [] : id));
  if (ids.length === 0) return new Map();
  const found = await tx.all<Earlier & { turnId: number; criterionId: number }>(sql`
    SELECT turn_id AS turnId, criterion_id AS criterionId, status, reason FROM results WHERE turn_id ${isIn(ids)}`);
  return new Map(found.map((row) => [`${row.turnId} ${row.criterionId}`, row]));
}

/** For turns that are stored again after their text had gone, or had never been kept. The indexer has passed them. */
function regainText(turnIds: number[]): Sql[] {
  return [
    sql`UPDATE turns SET has_text = 1 WHERE id ${isIn(turnIds)}`,
    insertRows(
      'regained_texts',
      turnIds.map((id) => ({ turn_id: id })),
      'ON CONFLICT DO NOTHING',
    ),
  ];
}

/** Stores turns and results. Any number of sidecars may write at once; each result is stored by one of them. */
export class ResultWriter {
  readonly #database: Database;
  #names: NameIds;
  readonly #owner: string;

  /** `owner` is the sidecar that will finish the pending work, and export the results, that this writer stores. */
  constructor(database: Database, owner: string) {
    this.#database = database;
    this.#names = new NameIds(database);
    this.#owner = owner;
  }

  /**
   * One transaction, which is safe to repeat. It also removes the outbox entries in `exported`.
   * It gives what was new to the store, with the outbox entry for the part of that which is to be exported.
   */
  async write(writes: TurnWrite[], exported: number[] = []): Promise<{ written: Written[]; outbox?: OutboxEntry }> {
    const sources = await this.#addNames(writes);
    const work = async (tx: Queries): ReturnType<ResultWriter['write']> => {
      const rows = await placeTurns(tx, sources);
      const texts = new Map<number, Packed>();
      for (const [{ turn }, { id, lacksText }] of rows) if (lacksText) texts.set(id, packTurn(turn));
      const text = await addTexts(tx, texts);
      const { written, resultRows, rollups, addedRows } = this.#newResults(
        rows,
        await earlierResults(tx, rows.values()),
      );
      const outgoing = written.flatMap(({ id: turnId, turn, results: ofEvals }) =>
        ofEvals.flatMap(({ results, settings }): Outgoing[] => (settings ? [{ turnId, turn, results, settings }] : [])),
      );
      const regainedText = [...rows.values()].flatMap(({ id, isNew, lacksText }) => (!isNew && lacksText ? id : []));
      const opened = [...rows].flatMap(([{ opens = [] }, { id }]) =>
        opens.map(({ evalName, checkAt }) => ({ turn_id: id, eval_name: evalName, check_at: Math.floor(checkAt) })),
      );
      const [outbox] = await tx.batch<[{ id: number }, ...unknown[]]>([
        addToOutbox(this.#owner, outgoing),
        ...(exported.length > 0 ? [removeFromOutbox(exported)] : []),
        ...(regainedText.length > 0 ? regainText(regainedText) : []),
        ...text.statements,
        insertRows('results', resultRows.added),
        insertRows('results', [...resultRows.replaced.values()], OR_REPLACE),
        insertRows('open_conversations', opened, 'ON CONFLICT DO NOTHING'),
        // This comes last, because other sidecars wait for these rows from here until the commit.
        ...rollups.statements(),
        sql`UPDATE totals SET text_bytes = text_bytes + ${text.bytes}, score_rows = score_rows + ${addedRows}`,
      ]);
      return { written, outbox: outbox.rows[0] && { id: outbox.rows[0].id, outgoing } };
    };
    // A turn that is looked up and not found must still be absent when it is added.
    const isConcurrent = !writes.some((write) => write.joinsStoredTurn);
    return this.#database.transaction(work, { isConcurrent }).catch((error) => {
      // After a failover, the server may lack the latest names.
      this.#names = new NameIds(this.#database);
      throw error;
    });
  }

  /** Gives each write's source id. */
  async #addNames(writes: TurnWrite[]): Promise<Map<TurnWrite, number>> {
    const names = this.#names;
    const sources = new Map<TurnWrite, number>();
    for (const write of writes) {
      const source = names.source(write.turn);
      sources.set(write, typeof source === 'number' ? source : await source);
      for (const { results } of write.results) {
        for (const { evalName, criterion } of results) {
          if (names.criterion(evalName, criterion) === undefined) await names.addCriterion(evalName, criterion);
        }
      }
      for (const { evalName, criteria } of write.pending) {
        for (const criterion of criteria) {
          if (names.criterion(evalName, criterion) === undefined) await names.addCriterion(evalName, criterion);
        }
      }
    }
    return sources;
  }

  /** Leaves out the results and pending work that the store already has. */
  #newResults(
    rows: Map<TurnWrite, TurnRow>,
    earlier: Map<string, Earlier>,
  ): {
    written: Written[];
    resultRows: { added: ResultRow[]; replaced: Map<string, ResultRow> };
    rollups: Rollups;
    addedRows: number;
  } {
    const resultRows = { added: [] as ResultRow[], replaced: new Map<string, ResultRow>() };
    const rollups = new Rollups();
    let addedRows = 0;
    // One write of a batch may add the turn that a later one joins.
    const joinedIds = new Set(
      rows
        .values()
        .filter(({ isNew }) => !isNew)
        .map(({ id }) => id),
    );
    const place = (row: ResultRow, { isNew, onlyAdds, sourceId, receivedAt, dimensions }: TurnRow): boolean => {
      if (isNew && !joinedIds.has(row.turn_id)) return resultRows.added.push(row) > 0;
      const key = `${row.turn_id} ${row.criterion_id}`;
      const before = earlier.get(key);
      if (onlyAdds ? before : !mayReplace(before, row.status)) return false;
      if (!before) addedRows++;
      else if (before.status === 'skipped' || before.status === 'errored') {
        rollups.retract(before.status, before.reason, {
          criterionId: row.criterion_id,
          sourceId,
          receivedAt,
          dimensions,
        });
      }
      earlier.set(key, row as unknown as Earlier);
      resultRows.replaced.set(key, row);
      return true;
    };
    const written = [...rows].map(([write, row]): Written => {
      const { id, sourceId, receivedAt, dimensions } = row;
      if (row.isNew) addedRows++;
      const isNewResult = (result: Result): boolean => {
        const criterionId = this.#names.criterion(result.evalName, result.criterion)!;
        if (!place(resultRow(id, criterionId, result), row)) return false;
        rollups.add(result, { criterionId, sourceId, receivedAt, dimensions });
        return true;
      };
      const pending = write.pending.map((part) => ({
        ...part,
        criteria: part.criteria.filter((criterion) =>
          place(pendingRow(id, this.#names.criterion(part.evalName, criterion)!, part, this.#owner), row),
        ),
      }));
      const results = write.results.map((each) => ({ ...each, results: each.results.filter(isNewResult) }));
      return {
        id,
        turn: write.turn,
        receivedAt,
        results: results.filter((each) => each.results.length > 0),
        pending: pending.filter(({ criteria }) => criteria.length > 0),
      };
    });
    return { written, resultRows, rollups, addedRows: addedRows + resultRows.added.length };
  }
}
