import type { DatabaseSync } from 'node:sqlite';
import { LRUCache } from 'lru-cache';
import type { Criterion } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';

const LONGEST_NAME = 200;

/** Gives small ids to the names that results are grouped by. */
export class Dimensions {
  readonly #source;
  readonly #criterion;
  readonly #ids = new LRUCache<string, number>({ max: 10_000 });

  constructor(database: DatabaseSync) {
    const orExisting = 'ON CONFLICT DO UPDATE SET id = id RETURNING id';
    this.#source = database.prepare(`INSERT INTO sources VALUES (NULL, ?, ?, ?, ?) ${orExisting}`);
    this.#criterion = database.prepare(`INSERT INTO criteria VALUES (NULL, ?, ?, ?, ?) ${orExisting}`);
  }

  sourceId({ serviceName, agentName, agentVersion, model }: Turn): number {
    const names = [serviceName, agentName ?? serviceName, agentVersion ?? '', model ?? ''];
    const key = names.join('\0');
    return (
      this.#ids.get(key) ?? this.#remember(key, this.#source.get(...names.map((name) => name.slice(0, LONGEST_NAME))))
    );
  }

  criterionId(evalName: string, criterion: Criterion): number {
    const { name, fingerprint } = criterion;
    const key = `${evalName}\0${name}\0${fingerprint}`;
    return (
      this.#ids.get(key) ??
      this.#remember(key, this.#criterion.get(evalName, name, fingerprint, JSON.stringify(criterion)))
    );
  }

  /** After a rollback, which takes back the ids that it gave. */
  forget(): void {
    this.#ids.clear();
  }

  #remember(key: string, row: Record<string, unknown> | undefined): number {
    this.#ids.set(key, row!.id as number);
    return row!.id as number;
  }
}
