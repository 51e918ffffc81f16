import type { DatabaseSync } from 'node:sqlite';
import type { Pending, StoredTurn } from './batch.ts';
import { traceKey } from './schema.ts';

export interface OpenConversationTurn {
  turnId: number;
  evalName: string;
  serviceName: string;
  conversationId: string;
  receivedAt: number;
}

/** What the sidecar reads back in order to carry on where it, or the process before it, left off. */
export class Recovery {
  readonly #database: DatabaseSync;
  readonly #usedSpans;
  readonly #turn;

  constructor(database: DatabaseSync) {
    this.#database = database;
    this.#usedSpans = database.prepare('SELECT used_span_ids AS ids FROM turns WHERE trace_key = ? AND trace_id = ?');
    this.#turn = database.prepare(
      'SELECT turn, received_at FROM turn_texts JOIN turns ON id = turn_id WHERE turn_id = ?',
    );
  }

  /** The spans that this trace's closed turns used up. */
  closedSpans(traceId: string): Set<string> | undefined {
    const rows = this.#usedSpans.all(traceKey(traceId), traceId);
    return rows.length === 0 ? undefined : new Set(rows.flatMap(({ ids }) => (ids ? String(ids).split(',') : [])));
  }

  /** Undefined where the turn has been deleted. */
  turn(id: number): StoredTurn | undefined {
    const row = this.#turn.get(id);
    return row && { id, turn: JSON.parse(row.turn as string), receivedAt: row.received_at as number };
  }

  /** By turn id, oldest first. Each entry is either all judges or all the user's own code. */
  pending(): Map<number, Pending[]> {
    const rows = this.#database
      .prepare(`SELECT turn_id, eval_name, probability, reason, min(time) AS since, json_group_array(json(criterion)) AS criteria
        FROM results INDEXED BY results_pending JOIN criteria ON criteria.id = criterion_id WHERE status = 'pending'
        GROUP BY turn_id, eval_name, criterion ->> 'judgeModel' IS NULL ORDER BY turn_id`)
      .all();
    const toPending = (row: (typeof rows)[number]): Pending => ({
      evalName: row.eval_name as string,
      criteria: JSON.parse(row.criteria as string),
      probability: row.probability as number,
      isAdmitted: row.reason === null,
      since: row.since as number,
    });
    const byTurn = Map.groupBy(rows, (row) => row.turn_id as number);
    return new Map(byTurn.entries().map(([turnId, ofTurn]) => [turnId, ofTurn.map(toPending)]));
  }

  openConversationTurns(): OpenConversationTurn[] {
    return this.#database
      .prepare(`SELECT turn_id AS turnId, eval_name AS evalName, service_name AS serviceName,
          conversation_id AS conversationId, received_at AS receivedAt
        FROM open_conversations JOIN turns ON turns.id = turn_id JOIN sources ON sources.id = source_id ORDER BY turn_id`)
      .all() as unknown as OpenConversationTurn[];
  }

  state<Value>(name: string): Value | undefined {
    const row = this.#database.prepare('SELECT value FROM state WHERE name = ?').get(name);
    return row && JSON.parse(row.value as string);
  }
}
