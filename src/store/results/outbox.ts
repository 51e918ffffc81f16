import type { DatabaseSync } from 'node:sqlite';
import type { ResultsConfig } from '../../config/sections/results.ts';
import type { Result } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import { query } from '../../data-folder/database.ts';
import { prepareResultsOfTurn } from './stored-results.ts';

/** Results of one turn that are to be exported. */
export interface Outgoing {
  turnId: number;
  turn: Turn;
  results: Result[];
  settings: ResultsConfig;
}

type Reference = [turnId: number, resultIds: string[], settings: ResultsConfig];

/** Names the last transaction's results until the log has them, so that a crash cannot leave a stored one unexported. */
export class Outbox {
  readonly #database: DatabaseSync;
  readonly #empty;
  readonly #insert;

  constructor(database: DatabaseSync) {
    this.#database = database;
    this.#empty = database.prepare('DELETE FROM outbox');
    this.#insert = database.prepare('INSERT INTO outbox VALUES (?, ?)');
  }

  replace(outgoing: Outgoing[]): void {
    this.#empty.run();
    if (outgoing.length === 0) return;
    const references = outgoing.map(({ turnId, results, settings }): Reference => [
      turnId,
      results.map(({ id }) => id),
      settings,
    ]);
    this.#insert.run(
      outgoing.reduce((first, { turnId }) => Math.min(first, turnId), Infinity),
      JSON.stringify(references),
    );
  }

  /** What an earlier process stored and may not have appended to the log. */
  read(): Outgoing[] {
    const saved = query<{ results: string }>(this.#database, 'SELECT results FROM outbox').get();
    const references: Reference[] = JSON.parse(saved?.results ?? '[]');
    const text = query<{ turn: string }>(this.#database, 'SELECT turn FROM turn_texts WHERE turn_id = ?');
    const resultsOf = prepareResultsOfTurn(this.#database);
    return references.flatMap(([turnId, ids, settings]) => {
      const row = text.get(turnId);
      if (!row) return [];
      const turn: Turn = JSON.parse(row.turn);
      return {
        turnId,
        turn,
        settings,
        results: resultsOf(turnId, turn).filter(({ id }) => ids.includes(id)) as Result[],
      };
    });
  }
}
