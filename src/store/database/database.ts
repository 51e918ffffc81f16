import { UserError } from '../../model/errors.ts';
import type { Compiled, Engine, Sql } from './sql.ts';

/**
 * One step of a schema, in SQLite's spelling. For PostgreSQL its column types are translated (see `postgres-sql.ts`).
 * A step that really differs gives the SQL of each engine.
 */
export type Migration = string | Record<Engine, string>;

/** A group of tables with its own format version. On SQLite it is the file `NAME.db`. */
export interface Schema {
  name: string;
  /** Each takes the tables from one version to the next. A released entry never changes. */
  migrations: readonly Migration[];
}

export interface Outcome<Row = unknown> {
  rows: Row[];
  /** How many rows were inserted, updated or deleted. */
  changes: number;
}

/** Runs statements. Nothing checks `Row` against the SQL, so keep the two side by side. */
export class Queries {
  readonly engine: Engine;
  readonly #execute: (statements: Compiled[]) => Promise<Outcome[]>;

  constructor(engine: Engine, execute: (statements: Compiled[]) => Promise<Outcome[]>) {
    this.engine = engine;
    this.#execute = execute;
  }

  /** Runs the statements in order, all or none. On SQLite that is one trip to its thread, however many they are. */
  batch<Rows extends unknown[] = unknown[]>(statements: Sql[]): Promise<{ [At in keyof Rows]: Outcome<Rows[At]> }> {
    return this.#execute(statements.map((statement) => statement.compile(this.engine))) as never;
  }

  async all<Row>(statement: Sql): Promise<Row[]> {
    return (await this.batch<[Row]>([statement]))[0].rows;
  }

  async get<Row>(statement: Sql): Promise<Row | undefined> {
    return (await this.all<Row>(statement))[0];
  }

  /** Gives the number of rows that it changed. */
  async run(statement: Sql): Promise<number> {
    return (await this.batch<[unknown]>([statement]))[0].changes;
  }
}

export interface TransactionOptions {
  /** PostgreSQL runs it beside others that have this option, and never beside one that does not. */
  isConcurrent?: boolean;
  /** The commit does not wait for the disk. It survives a kill, and a power cut from the next ordinary commit on. */
  isUnsynced?: boolean;
}

/** The tables of one schema. They are created or upgraded at the first query. */
export interface Database extends Queries {
  /**
   * Commits all that `work` does through `tx`, or nothing if it throws. A schema's transactions run one at a time across
   * all processes, so inside one, wait for nothing but the queries of `tx`.
   */
  transaction<Value>(work: (tx: Queries) => Promise<Value>, options?: TransactionOptions): Promise<Value>;
  /** A transaction whose deleted text is left in no file afterwards. It fails as `busy` if a reader prevents that. */
  erase<Value>(work: (tx: Queries) => Promise<Value>): Promise<Value>;
  /** Gives some free space back to the disk, beyond `spareBytes` that are kept for reuse. True if more is left to do. */
  releaseSpace(spareBytes: number): Promise<boolean>;
}

export interface Driver {
  readonly engine: Engine;
  /** False where opening the schema would create a file. */
  has(schema: Schema): boolean;
  open(schema: Schema): Database;
  close(): Promise<void>;
}

/** How long a statement waits for a lock before it fails as `busy`. */
export const LOCK_WAIT_MS = 10_000;

const FAULTS = ['busy', 'full', 'damaged', 'unreachable', 'refused'] as const;

/** Why the store cannot be used for now. Any other error is a fault in one statement, and a retry would not help. */
export type StoreFault = (typeof FAULTS)[number];

export function storeError(fault: StoreFault, message: string, suggestion: string): UserError {
  return new UserError(`store_${fault}`, message, suggestion);
}

export function faultOf(error: unknown): StoreFault | undefined {
  return error instanceof UserError ? FAULTS.find((fault) => error.code === `store_${fault}`) : undefined;
}

export const migrationFor = (engine: Engine, migration: Migration): string =>
  typeof migration === 'string' ? migration : migration[engine];
