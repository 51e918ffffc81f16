import { didYouMean } from '../../config/issues.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { UserError } from '../../model/errors.ts';
import { canonicalJson } from '../../model/json.ts';
import type { Queries } from '../database/database.ts';
import { sql, type Sql } from '../database/sql.ts';
import { fingerprintOf } from './fingerprint.ts';

export interface StoredEval {
  seq: number;
  id: string;
  createdAt: number;
  definition: EvalDefinition;
}

/** As in azd, a change to what is measured gives a new id, while descriptions, windows and caps change in place. */
function idOf(definition: EvalDefinition): string {
  const { id, name, evaluators, target, evaluation_level, dataset, source, judge, simulation } = definition;
  const rows = dataset === undefined ? (source?.type ?? 'traces') : { dataset };
  return (
    id ?? `eval_${fingerprintOf({ name, evaluators, target, evaluation_level, rows, judge, simulation }).slice(0, 16)}`
  );
}

/** Every id that an eval has had. A name stands for the id that was registered last, and for the runs of them all. */
export class Evals {
  readonly #queries: Queries;

  constructor(queries: Queries) {
    this.#queries = queries;
  }

  async find(nameOrId: string): Promise<StoredEval | undefined> {
    return (await this.#select(sql`id = ${nameOrId} OR name = ${nameOrId} ORDER BY seq DESC LIMIT 1`))[0];
  }

  async get(nameOrId: string): Promise<StoredEval> {
    const found = await this.find(nameOrId);
    if (found) return found;
    const names = (await this.current()).map(({ definition }) => definition.name);
    throw new UserError(
      'not_found',
      `No eval "${nameOrId}" is registered.${didYouMean(nameOrId, names)}`,
      '`turnmark eval create` registers the evals that are declared.',
    );
  }

  /** Newest first. */
  current(): Promise<StoredEval[]> {
    return this.#select(sql`seq IN (SELECT max(seq) FROM evals GROUP BY name) ORDER BY seq DESC`);
  }

  /** To be called within a transaction. */
  async register(definition: EvalDefinition): Promise<StoredEval & { changed: boolean }> {
    const id = idOf(definition);
    const current = await this.find(definition.name);
    const changed = current?.id !== id || canonicalJson(current.definition) !== canonicalJson(definition);
    if (changed) {
      await this.#queries.run(sql`INSERT INTO evals (id, name, created_at, definition)
        VALUES (${id}, ${definition.name}, ${Date.now()}, ${JSON.stringify(definition)})
        ON CONFLICT (id) DO UPDATE SET seq = excluded.seq, name = excluded.name, definition = excluded.definition`);
    }
    return { ...(await this.get(id)), changed };
  }

  async delete(nameOrId: string): Promise<number> {
    await this.get(nameOrId);
    return this.#queries.run(sql`DELETE FROM evals WHERE id = ${nameOrId} OR name = ${nameOrId}`);
  }

  async #select(where: Sql): Promise<StoredEval[]> {
    const rows = await this.#queries.all<Omit<StoredEval, 'definition'> & { definition: string }>(
      sql`SELECT seq, id, created_at AS createdAt, definition FROM evals WHERE ${where}`,
    );
    return rows.map((row) => ({ ...row, definition: JSON.parse(row.definition) }));
  }
}
