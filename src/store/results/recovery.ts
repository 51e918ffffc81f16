import type { DatabaseSync } from 'node:sqlite';
import { query } from '../../data-folder/database.ts';
import type { Pending, StoredTurn } from './batch.ts';
import { traceKey } from './schema.ts';

export interface OpenConversationTurn {
  turnId: number;
  evalName: string;
  serviceName: string;
  conversationId: string;
  receivedAt: number;
}

type PendingRow = Pick<Pending, 'evalName' | 'probability' | 'since'> & {
  turnId: number;
  reason: string | null;
  criteria: string;
};

/** What the sidecar reads back in order to carry on where it, or the process before it, left off. */
export class Recovery {
  readonly #database: DatabaseSync;
  readonly #usedSpans;
  readonly #turn;

  constructor(database: DatabaseSync) {
    this.#database = database;
    this.#usedSpans = query<{ ids: string }>(
      database,
      'SELECT used_span_ids AS ids FROM turns WHERE trace_key = ? AND trace_id = ?',
    );
    this.#turn = query<{ turn: string; receivedAt: number }>(
      database,
      'SELECT turn, received_at AS receivedAt FROM turn_texts JOIN turns ON id = turn_id WHERE turn_id = ?',
    );
  }

  /** The spans that this trace's closed turns used up. */
  closedSpans(traceId: string): Set<string> | undefined {
    const rows = this.#usedSpans.all(traceKey(traceId), traceId);
    return rows.length === 0 ? undefined : new Set(rows.flatMap(({ ids }) => (ids ? ids.split(',') : [])));
  }

  /** Undefined where the turn has been deleted. */
  turn(id: number): StoredTurn | undefined {
    const row = this.#turn.get(id);
    return row && { id, turn: JSON.parse(row.turn), receivedAt: row.receivedAt };
  }

  /** By turn id, oldest first. Each entry is either all judges or all the user's own code. */
  pending(): Map<number, Pending[]> {
    const rows = query<PendingRow>(
      this.#database,
      `SELECT turn_id AS turnId, eval_name AS evalName, probability, reason, min(time) AS since,
         json_group_array(json(criterion)) AS criteria
       FROM results INDEXED BY results_pending JOIN criteria ON criteria.id = criterion_id WHERE status = 'pending'
       GROUP BY turn_id, eval_name, criterion ->> 'judgeModel' IS NULL ORDER BY turn_id`,
    ).all();
    const toPending = ({ evalName, criteria, probability, reason, since }: PendingRow): Pending => {
      return { evalName, criteria: JSON.parse(criteria), probability, isAdmitted: reason === null, since };
    };
    const byTurn = Map.groupBy(rows, ({ turnId }) => turnId);
    return new Map(byTurn.entries().map(([turnId, ofTurn]) => [turnId, ofTurn.map(toPending)]));
  }

  openConversationTurns(): OpenConversationTurn[] {
    return query<OpenConversationTurn>(
      this.#database,
      `SELECT turn_id AS turnId, eval_name AS evalName, service_name AS serviceName,
          conversation_id AS conversationId, received_at AS receivedAt
        FROM open_conversations JOIN turns ON turns.id = turn_id JOIN sources ON sources.id = source_id ORDER BY turn_id`,
    ).all();
  }

  state<Value>(name: string): Value | undefined {
    const row = query<{ value: string }>(this.#database, 'SELECT value FROM state WHERE name = ?').get(name);
    return row && JSON.parse(row.value);
  }
}
