import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import { openDatabase, query } from '../../data-folder/database.ts';

const migrations = [
  'CREATE TABLE entries (kind TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, name))',
];

/** Values by schedule name. A change is on disk when the call returns. */
export interface Shelf<Value> {
  readonly all: ReadonlyMap<string, Value>;
  set(name: string, value: Value): void;
  delete(name: string): void;
}

/** `schedules.db`, which is created at the first write. It is small, and is held in memory whole. */
export class ScheduleStore implements Disposable {
  readonly #file: string;
  #database: DatabaseSync | undefined;

  constructor(dataDir: string) {
    this.#file = join(dataDir, 'schedules.db');
  }

  shelf<Value>(kind: 'definition' | 'disabled' | 'progress'): Shelf<Value> {
    const sql = 'SELECT name, value FROM entries WHERE kind = ? ORDER BY name';
    const rows = existsSync(this.#file) ? query<{ name: string; value: string }>(this.#open(), sql).all(kind) : [];
    const all = new Map<string, Value>(rows.map((row) => [row.name, JSON.parse(row.value)]));
    return {
      all,
      set: (name, value) => {
        this.#open().prepare('REPLACE INTO entries VALUES (?, ?, ?)').run(kind, name, JSON.stringify(value));
        all.set(name, value);
      },
      delete: (name) => {
        if (all.has(name)) this.#open().prepare('DELETE FROM entries WHERE kind = ? AND name = ?').run(kind, name);
        all.delete(name);
      },
    };
  }

  [Symbol.dispose](): void {
    this.#database?.close();
  }

  #open(): DatabaseSync {
    return (this.#database ??= openDatabase(this.#file, { migrations }));
  }
}
