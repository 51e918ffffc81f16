import type { DatabaseSync } from 'node:sqlite';
import { didYouMean } from '../../../config/issues.ts';
import type { EvalDefinition } from '../../../config/sections/eval.ts';
import { UserError } from '../../../model/errors.ts';
import { canonicalJson } from '../../../model/json.ts';
import { query } from '../../../data-folder/database.ts';
import { fingerprintOf } from '../fingerprint.ts';

export interface StoredEval {
  seq: number;
  id: string;
  createdAt: number;
  definition: EvalDefinition;
}

type EvalRow = Omit<StoredEval, 'definition'> & { definition: string };

const SELECT = 'SELECT seq, id, created_at AS createdAt, definition FROM evals';

function fromRow(row: EvalRow): StoredEval {
  return { ...row, definition: JSON.parse(row.definition) };
}

/** As in azd, a change to what is measured gives a new id, while descriptions, windows and caps change in place. */
function idOf({ id, name, evaluators, target, evaluation_level, dataset, source }: EvalDefinition): string {
  const rows = dataset === undefined ? (source?.type ?? 'traces') : { dataset };
  return id ?? `eval_${fingerprintOf({ name, evaluators, target, evaluation_level, rows }).slice(0, 16)}`;
}

/** Every id that an eval has had. A name stands for the id that was registered last, and for the runs of them all. */
export class Evals {
  readonly #database: DatabaseSync;

  constructor(database: DatabaseSync) {
    this.#database = database;
  }

  find(nameOrId: string): StoredEval | undefined {
    const sql = `${SELECT} WHERE id = ?1 OR name = ?1 ORDER BY seq DESC LIMIT 1`;
    const row = query<EvalRow>(this.#database, sql).get(nameOrId);
    return row && fromRow(row);
  }

  get(nameOrId: string): StoredEval {
    const found = this.find(nameOrId);
    if (found) return found;
    const names = this.current().map(({ definition }) => definition.name);
    throw new UserError(
      'not_found',
      `No eval "${nameOrId}" is registered.${didYouMean(nameOrId, names)}`,
      '`turnmark eval create` registers the evals that are declared.',
    );
  }

  /** Newest first. */
  current(): StoredEval[] {
    const sql = `${SELECT} WHERE seq IN (SELECT max(seq) FROM evals GROUP BY name) ORDER BY seq DESC`;
    return query<EvalRow>(this.#database, sql).all().map(fromRow);
  }

  /** To be called within a transaction. */
  register(definition: EvalDefinition): StoredEval & { changed: boolean } {
    const id = idOf(definition);
    const current = this.find(definition.name);
    const changed = current?.id !== id || canonicalJson(current.definition) !== canonicalJson(definition);
    if (changed) {
      this.#database
        .prepare(
          `INSERT INTO evals VALUES (NULL, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
           SET seq = excluded.seq, name = excluded.name, definition = excluded.definition`,
        )
        .run(id, definition.name, Date.now(), JSON.stringify(definition));
    }
    return { ...this.get(id), changed };
  }

  delete(nameOrId: string): number {
    this.get(nameOrId);
    return Number(this.#database.prepare('DELETE FROM evals WHERE id = ?1 OR name = ?1').run(nameOrId).changes);
  }
}
