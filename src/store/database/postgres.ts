import pg, { type PoolClient, type QueryConfig } from 'pg';
import type { StoreConfig } from '../../config/sections/store.ts';
import { UserError } from '../../model/errors.ts';
import {
  faultOf,
  LOCK_WAIT_MS,
  Queries,
  type Database,
  type Driver,
  type Outcome,
  type Schema,
  type TransactionOptions,
} from './database.ts';
import { explained, poolConfig, serverName } from './postgres-connection.ts';
import { postgresMigration, postgresStatement } from './postgres-sql.ts';
import { statementsOf, type BoundValue, type Compiled } from './sql.ts';

const MOST_PARAMETERS = 30_000;
const STATEMENT_MS = 30_000;
/** A server that fails over may never answer or close the connection, so the client gives up by itself. */
const SILENCE_MS = STATEMENT_MS + 5000;
const CLOSE_MS = 1000;
const MIGRATION_MS = 3_600_000;

/** PostgreSQL's text cannot hold the character U+0000. */
const storable = (value: BoundValue): BoundValue =>
  typeof value === 'string' && value.includes('\0') ? value.replaceAll('\0', '\uFFFD') : value;

/** A connection that is taken from the pool. */
class Session {
  readonly #client: PoolClient;
  readonly #server: string;
  /** Set once the connection is of no further use. */
  isBroken: boolean = false;

  constructor(client: PoolClient, server: string) {
    this.#client = client;
    this.#server = server;
  }

  async query(text: string, values?: BoundValue[], timeout: number = SILENCE_MS): Promise<Outcome> {
    try {
      const { rows, rowCount } = await this.#client.query({ text, values, query_timeout: timeout } as QueryConfig);
      return { rows, changes: rowCount ?? 0 };
    } catch (error) {
      const known = explained(error, this.#server);
      this.isBroken ||= faultOf(known) === 'unreachable';
      throw known;
    }
  }

  async execute(statements: Compiled[]): Promise<Outcome[]> {
    const outcomes: Outcome[] = [];
    for (const compiled of statements) {
      const outcome: Outcome = { rows: [], changes: 0 };
      for (const { text, values } of statementsOf(
        compiled,
        Math.floor(MOST_PARAMETERS / (compiled.rows?.width ?? 1)),
      )) {
        const { rows, changes } = await this.query(postgresStatement(text), values.map(storable));
        outcome.rows = outcome.rows.concat(rows);
        outcome.changes += changes;
      }
      outcomes.push(outcome);
    }
    return outcomes;
  }

  /** `setUp` runs first within the transaction. */
  async atomically<Value>(setUp: string, work: () => Promise<Value>, timeout?: number): Promise<Value> {
    try {
      await this.query(`BEGIN; ${setUp}`, undefined, timeout);
      const value = await work();
      await this.query('COMMIT');
      return value;
    } catch (error) {
      if (!this.isBroken) await this.query('ROLLBACK').catch(() => (this.isBroken = true));
      throw error;
    }
  }
}

class Server {
  readonly pool: pg.Pool;
  readonly #name: string;
  /** The PostgreSQL schema that holds all of Turnmark's tables. */
  readonly #namespace: string;
  readonly #clients = new Set<pg.Client>();
  readonly #prepared = new WeakSet<PoolClient>();

  constructor(config: StoreConfig, directory: string) {
    this.pool = new pg.Pool(poolConfig(config, directory));
    this.#name = serverName(config);
    this.#namespace = config.schema;
    // A lost connection is also reported to whoever uses it next, and an unheard error event would end the process.
    this.pool.on('error', () => {});
    this.pool.on('connect', (client) => this.#clients.add(client.on('error', () => {}) as PoolClient & pg.Client));
    this.pool.on('remove', (client) => this.#clients.delete(client as PoolClient & pg.Client));
  }

  async use<Value>(work: (session: Session) => Promise<Value>): Promise<Value> {
    const client = await this.pool.connect().catch((error) => Promise.reject(explained(error, this.#name)));
    const session = new Session(client, this.#name);
    try {
      if (!this.#prepared.has(client)) {
        // The last limit frees the locks of a process that froze or lost its network within a transaction.
        await session.query(`SET search_path = "${this.#namespace}", public; SET jit = off; SET lock_timeout = ${LOCK_WAIT_MS};
          SET statement_timeout = ${STATEMENT_MS}; SET idle_in_transaction_session_timeout = ${STATEMENT_MS}`);
        this.#prepared.add(client);
      }
      return await work(session);
    } finally {
      client.release(session.isBroken);
    }
  }

  /** A query that still waits for a silent server fails, rather than holding up the stop. */
  async close(): Promise<void> {
    const ended = this.pool.end();
    const timer = setTimeout(() => this.#clients.forEach(({ connection }) => connection.stream.destroy()), CLOSE_MS);
    await ended;
    timer.unref();
  }

  /** A statement that waits for, and then holds until the transaction ends, the lock of this name. */
  lock(name: string, isShared: boolean = false): string {
    return `SELECT pg_advisory_xact_lock${isShared ? '_shared' : ''}(hashtext('${this.#namespace}'), hashtext('${name}'));`;
  }

  /** One process at a time migrates, and a migration that is cut off leaves nothing behind. */
  async migrate(session: Session, { name, migrations }: Schema): Promise<void> {
    const first = async (text: string): Promise<number> =>
      ((await session.query(text)).rows[0] as { value: number } | undefined)?.value ?? 0;
    const versions = `"${this.#namespace}".schema_versions`;
    // Read from the catalogue's table, since its cache may not show what the lock's last holder created.
    const hasVersions = `SELECT count(*) AS value FROM pg_tables
      WHERE schemaname = '${this.#namespace}' AND tablename = 'schema_versions'`;
    const readVersion = async (): Promise<number> =>
      (await first(hasVersions)) && first(`SELECT version AS value FROM ${versions} WHERE name = '${name}'`);
    const isCurrent = (version: number): boolean => {
      if (version <= migrations.length) return version === migrations.length;
      throw new UserError(
        'newer_data',
        `${this.#name} was upgraded by a newer Turnmark (${name} has format ${version}; this one reads up to ${migrations.length}).`,
        'Upgrade Turnmark.',
      );
    };
    if (isCurrent(await readVersion())) return;
    const upgrade = async (): Promise<void> => {
      const version = await readVersion();
      if (isCurrent(version)) return;
      // Check whether the schema exists first, because a user who was given it may lack the right to create one.
      const hasNamespace = await first(
        `SELECT count(*) AS value FROM pg_namespace WHERE nspname = '${this.#namespace}'`,
      );
      if (!hasNamespace) await session.query(`CREATE SCHEMA "${this.#namespace}"`);
      await session.query(`CREATE TABLE IF NOT EXISTS ${versions} (name TEXT PRIMARY KEY, version INTEGER NOT NULL)`);
      for (const step of migrations.slice(version)) {
        await session.query(
          typeof step === 'string' ? postgresMigration(step) : step.postgres,
          undefined,
          MIGRATION_MS,
        );
      }
      await session.query(`INSERT INTO ${versions} VALUES ('${name}', ${migrations.length})
        ON CONFLICT (name) DO UPDATE SET version = excluded.version`);
    };
    const setUp = `SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0; ${this.lock('migrations')}`;
    await session.atomically(setUp, upgrade, MIGRATION_MS);
  }
}

class PostgresDatabase extends Queries implements Database {
  readonly #server: Server;
  readonly #schema: Schema;
  #migrated: Promise<void> | undefined;

  constructor(server: Server, schema: Schema) {
    super('postgres', (statements) =>
      this.#use((session) =>
        statements.length === 1 && !statements[0]!.rows
          ? session.execute(statements)
          : session.atomically('', () => session.execute(statements)),
      ),
    );
    this.#server = server;
    this.#schema = schema;
  }

  transaction<Value>(work: (tx: Queries) => Promise<Value>, options: TransactionOptions = {}): Promise<Value> {
    const lock = this.#server.lock(this.#schema.name, options.isConcurrent);
    const setUp = `${lock} ${options.isUnsynced ? 'SET LOCAL synchronous_commit = off' : ''}`;
    return this.#use((session) =>
      session.atomically(setUp, () => work(new Queries('postgres', (statements) => session.execute(statements)))),
    );
  }

  /** The server's own vacuum and backups decide how long deleted rows stay on its disks. */
  erase<Value>(work: (tx: Queries) => Promise<Value>): Promise<Value> {
    return this.transaction(work);
  }

  async releaseSpace(): Promise<boolean> {
    return false;
  }

  async #use<Value>(work: (session: Session) => Promise<Value>): Promise<Value> {
    this.#migrated ??= this.#server
      .use((session) => this.#server.migrate(session, this.#schema))
      .catch((error) => {
        this.#migrated = undefined;
        throw error;
      });
    await this.#migrated;
    return this.#server.use(work);
  }
}

/** `directory` is where the names of TLS files start from. */
export function postgresDriver(config: StoreConfig, directory: string): Driver {
  const server = new Server(config, directory);
  return {
    engine: 'postgres',
    has: () => true,
    open: (schema) => new PostgresDatabase(server, schema),
    close: () => server.close(),
  };
}
