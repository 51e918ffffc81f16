import { LRUCache } from 'lru-cache';
import type { Criterion } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import type { Queries } from '../database/database.ts';
import { allOf, insertRows, raw, sql } from '../database/sql.ts';

const LONGEST_NAME = 200;

/** The id of the row with these unique columns, which is added if there is none. */
export async function idOfRow(
  database: Queries,
  table: string,
  unique: Record<string, string>,
  rest: Record<string, string> = {},
): Promise<number> {
  const conditions = Object.entries(unique).map(([column, value]) => sql`${raw(column)} = ${value}`);
  const find = sql`SELECT id FROM ${raw(table)} WHERE ${allOf(...conditions)}`;
  const add = insertRows(table, [{ ...unique, ...rest }], 'ON CONFLICT DO NOTHING');
  const [, found] = await database.batch<[unknown, { id: number }]>([add, find]);
  return found.rows[0]!.id;
}

/**
 * Gives small ids to the names that results are grouped by. A new one is committed by itself, so that no rollback can
 * take back an id that is remembered here.
 */
export class NameIds {
  readonly #database: Queries;
  readonly #sources = new LRUCache<string, number>({ max: 10_000 });
  readonly #criteria = new LRUCache<string, number>({ max: 10_000 });
  readonly #criterionObjects = new WeakMap<Criterion, { evalName: string; id: number }>();

  constructor(database: Queries) {
    this.#database = database;
  }

  source({ serviceName, agentName, agentVersion, model }: Turn): number | Promise<number> {
    const names = {
      service_name: serviceName.slice(0, LONGEST_NAME),
      agent_name: (agentName ?? serviceName).slice(0, LONGEST_NAME),
      agent_version: (agentVersion ?? '').slice(0, LONGEST_NAME),
      model: (model ?? '').slice(0, LONGEST_NAME),
    };
    const key = Object.values(names).join('\0');
    return (
      this.#sources.get(key) ?? idOfRow(this.#database, 'sources', names).then((id) => (this.#sources.set(key, id), id))
    );
  }

  /** The id of a criterion that `addCriterion` has been given. */
  criterion(evalName: string, criterion: Criterion): number | undefined {
    const known = this.#criterionObjects.get(criterion);
    if (known?.evalName === evalName) return known.id;
    const id = this.#criteria.get(`${evalName}\0${criterion.name}\0${criterion.fingerprint}`);
    if (id !== undefined) this.#criterionObjects.set(criterion, { evalName, id });
    return id;
  }

  async addCriterion(evalName: string, criterion: Criterion): Promise<void> {
    const { name, fingerprint } = criterion;
    const unique = { eval_name: evalName, name, fingerprint };
    const id = await idOfRow(this.#database, 'criteria', unique, { criterion: JSON.stringify(criterion) });
    this.#criteria.set(`${evalName}\0${name}\0${fingerprint}`, id);
  }
}
