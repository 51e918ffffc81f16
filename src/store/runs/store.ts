import type { Database, Queries, TransactionOptions } from '../database/database.ts';
import type { Store } from '../store.ts';
import { Assets } from './assets.ts';
import { Contents } from './contents.ts';
import { Evals } from './evals.ts';
import { Inboxes } from './inboxes.ts';
import { Items } from './items.ts';
import { Jobs } from './jobs.ts';
import { RUNS } from './schema.ts';

/** The tables of runs, as seen from inside one transaction or from outside any. */
export class RunTables {
  readonly contents: Contents;
  readonly assets: Assets;
  readonly evals: Evals;
  readonly jobs: Jobs;
  readonly items: Items;
  readonly inboxes: Inboxes;

  constructor(queries: Queries) {
    this.contents = new Contents(queries);
    this.assets = new Assets(queries);
    this.evals = new Evals(queries);
    this.jobs = new Jobs(queries);
    this.items = new Items(queries);
    this.inboxes = new Inboxes(queries);
  }
}

/** The part of the store that holds datasets, evaluators, evals and jobs. Any number of processes may use it. */
export class RunStore extends RunTables {
  /** The store that it is a part of. */
  readonly whole: Store;
  readonly #database: Database;

  constructor(store: Store) {
    const database = store.database(RUNS);
    super(database);
    this.whole = store;
    this.#database = database;
  }

  transaction<Value>(work: (tx: RunTables) => Promise<Value>, options?: TransactionOptions): Promise<Value> {
    return this.#database.transaction((tx) => work(new RunTables(tx)), options);
  }

  /** Deletes through `remove`, and then the rows that nothing refers to any longer, from the disk too. */
  async deleting<Value>(remove: (tx: RunTables) => Promise<Value>): Promise<Value> {
    const value = await this.transaction(async (tx) => {
      const usedBefore = await tx.contents.used();
      const result = await remove(tx);
      await tx.contents.sweep(usedBefore);
      return result;
    });
    while (await this.#database.releaseSpace(0));
    return value;
  }
}
