import { globSync } from 'node:fs';
import type { StoreConfig } from '../config/sections/store.ts';
import type { Database, Driver, Schema } from './database/database.ts';
import { sqliteDriver } from './database/sqlite.ts';

/** The part of the config that says where the store is. It is plain data, so a thread or process can be handed it. */
export interface StoreLocation {
  data_dir: string;
  /** Where the names of TLS files start from. */
  directory?: string | undefined;
  store?: StoreConfig | undefined;
}

/** Everything that Turnmark keeps apart from the log: SQLite files in the data folder, or one PostgreSQL database. */
export class Store implements AsyncDisposable {
  readonly #driver: Driver;
  readonly #databases = new Map<string, Database>();
  #closed: Promise<void> | undefined;

  constructor(driver: Driver) {
    this.#driver = driver;
  }

  /** Whether sidecars on other machines may use it too. */
  get isShared(): boolean {
    return this.#driver.engine === 'postgres';
  }

  /** False where the schema's SQLite file is not there yet. Ask first wherever looking should create nothing. */
  has(schema: Schema): boolean {
    return this.#driver.has(schema);
  }

  database(schema: Schema): Database {
    let database = this.#databases.get(schema.name);
    if (!database) this.#databases.set(schema.name, (database = this.#driver.open(schema)));
    return database;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return (this.#closed ??= this.#driver.close());
  }
}

/** The names of the SQLite files in which a data folder holds history. */
export function storeFiles(dataDir: string): string[] {
  return globSync('{results,runs,schedules,labels}.db', { cwd: dataDir }).sort();
}

/**
 * Connects to nothing until the first query, so a sidecar starts while its store is down.
 * The thread that acknowledges telemetry asks for `hasOwnThread`; elsewhere SQLite runs on the caller's thread.
 */
export async function openStore(location: StoreLocation, { hasOwnThread = false } = {}): Promise<Store> {
  if (!location.store) return new Store(sqliteDriver(location.data_dir, hasOwnThread));
  const { postgresDriver } = await import('./database/postgres.ts');
  return new Store(postgresDriver(location.store, location.directory ?? '.'));
}
