import { join } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import { openDatabase, releaseFreePages, transaction } from '../../../data-folder/database.ts';
import { Assets } from './assets.ts';
import { Contents } from './contents.ts';
import { Evals } from './evals.ts';
import { Items } from './items.ts';
import { Tasks } from './tasks.ts';

const SCHEMA = `
  CREATE TABLE contents (id INTEGER PRIMARY KEY AUTOINCREMENT, holds TEXT NOT NULL, fingerprint TEXT NOT NULL,
    size INTEGER NOT NULL, columns TEXT NOT NULL, is_sealed INTEGER NOT NULL, created_at INTEGER NOT NULL,
    expired_rows INTEGER NOT NULL);
  CREATE INDEX turns_with_text ON contents (id) WHERE holds = 'turns' AND expired_rows < size;
  CREATE INDEX contents_by_fingerprint ON contents (fingerprint);
  CREATE TABLE content_rows (content INTEGER NOT NULL REFERENCES contents ON DELETE CASCADE,
    position INTEGER NOT NULL, is_erased INTEGER NOT NULL, json TEXT NOT NULL, PRIMARY KEY (content, position));
  CREATE TABLE assets (seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, version TEXT NOT NULL,
    content INTEGER REFERENCES contents, is_from_turns INTEGER NOT NULL, json TEXT NOT NULL,
    UNIQUE (kind, name, version));
  CREATE INDEX assets_by_content ON assets (content);
  CREATE TABLE last_versions (kind TEXT NOT NULL, name TEXT NOT NULL, version INTEGER NOT NULL, PRIMARY KEY (kind, name));
  CREATE TABLE evals (seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL,
    created_at INTEGER NOT NULL, definition TEXT NOT NULL);
  CREATE TABLE tasks (seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL,
    eval_id TEXT REFERENCES evals (id) ON DELETE CASCADE,
    content INTEGER REFERENCES contents, status TEXT NOT NULL, owner TEXT, heartbeat_at INTEGER NOT NULL,
    created_at INTEGER NOT NULL, finished_at INTEGER, error TEXT, progress TEXT NOT NULL, plan TEXT NOT NULL);
  CREATE INDEX tasks_by_eval ON tasks (eval_id);
  CREATE INDEX tasks_by_content ON tasks (content);
  CREATE TABLE items (task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE, position INTEGER NOT NULL,
    status TEXT NOT NULL, marks TEXT NOT NULL, outcomes TEXT NOT NULL, sample TEXT, PRIMARY KEY (task, position));`;

export const runsFile = (dataDir: string): string => join(dataDir, 'runs.db');

export function openRunsDatabase(dataDir: string): DatabaseSync {
  return openDatabase(runsFile(dataDir), { migrations: [SCHEMA] });
}

/** `runs.db`: datasets, evaluators, evals, runs and jobs. Any number of processes may have it open. */
export class RunStore implements Disposable {
  readonly #database: DatabaseSync;
  readonly contents: Contents;
  readonly assets: Assets;
  readonly evals: Evals;
  readonly tasks: Tasks;
  readonly items: Items;

  constructor(dataDir: string) {
    const database = openRunsDatabase(dataDir);
    this.#database = database;
    this.contents = new Contents(database);
    this.assets = new Assets(database);
    this.evals = new Evals(database);
    this.tasks = new Tasks(database);
    this.items = new Items(database);
  }

  atomically<Value>(work: () => Value): Value {
    return transaction(this.#database, work);
  }

  /** Does not wait for the disk. The commit survives a kill at once, and a power cut from the next `atomically` on. */
  atomicallyUnsynced(work: () => void): void {
    this.#database.exec('PRAGMA synchronous = NORMAL');
    try {
      this.atomically(work);
    } finally {
      this.#database.exec('PRAGMA synchronous = FULL');
    }
  }

  /** Deletes through `remove`, and then the rows that nothing refers to any longer, from the disk too. */
  deleting<Value>(remove: () => Value): Value {
    const value = this.atomically(() => {
      const usedBefore = this.contents.used();
      const result = remove();
      this.contents.sweep(usedBefore);
      return result;
    });
    while (releaseFreePages(this.#database, 0));
    return value;
  }

  [Symbol.dispose](): void {
    this.#database.close();
  }
}
