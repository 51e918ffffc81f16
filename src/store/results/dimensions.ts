import type { DatabaseSync } from 'node:sqlite';
import { LRUCache } from 'lru-cache';
import type { Criterion } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import { query } from '../../data-folder/database.ts';

const LONGEST_NAME = 200;

/** Gives small ids to the names that results are grouped by. */
export class Dimensions {
  readonly #source;
  readonly #criterion;
  readonly #sourceIds = new LRUCache<string, number>({ max: 10_000 });
  #criterionIds = new WeakMap<Criterion, { evalName: string; id: number }>();

  constructor(database: DatabaseSync) {
    const orExisting = 'ON CONFLICT DO UPDATE SET id = id RETURNING id';
    this.#source = query<{ id: number }>(database, `INSERT INTO sources VALUES (NULL, ?, ?, ?, ?) ${orExisting}`);
    this.#criterion = query<{ id: number }>(database, `INSERT INTO criteria VALUES (NULL, ?, ?, ?, ?) ${orExisting}`);
  }

  sourceId({ serviceName, agentName, agentVersion, model }: Turn): number {
    const names = [serviceName, agentName ?? serviceName, agentVersion ?? '', model ?? ''];
    const key = names.join('\0');
    let id = this.#sourceIds.get(key);
    if (id === undefined) {
      id = this.#source.get(...names.map((name) => name.slice(0, LONGEST_NAME)))!.id;
      this.#sourceIds.set(key, id);
    }
    return id;
  }

  criterionId(evalName: string, criterion: Criterion): number {
    const known = this.#criterionIds.get(criterion);
    if (known?.evalName === evalName) return known.id;
    const { id } = this.#criterion.get(evalName, criterion.name, criterion.fingerprint, JSON.stringify(criterion))!;
    this.#criterionIds.set(criterion, { evalName, id });
    return id;
  }

  /** After a rollback, which takes back the ids that it gave. */
  forget(): void {
    this.#sourceIds.clear();
    this.#criterionIds = new WeakMap();
  }
}
