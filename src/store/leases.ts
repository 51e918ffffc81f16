import type { Database, Schema } from './database/database.ts';
import { databaseNow, sql } from './database/sql.ts';
import type { Store } from './store.ts';

const LEASES: Schema = {
  name: 'leases',
  migrations: ['CREATE TABLE leases (name TEXT PRIMARY KEY, holder TEXT NOT NULL, expires_at INTEGER NOT NULL)'],
};

/**
 * A lease that ends this much later than a new one would end was taken before the clock was set back, and has expired.
 */
const CLOCK_STEP_MS = 60_000;

/**
 * The right to do something that only one process should do, such as firing a schedule. It lapses unless it is renewed,
 * so another process takes over from one that died. Time is the database's, so the machines' clocks need not agree.
 */
export class Leases {
  readonly #database: Database;
  readonly #holder: string;

  /** A `holder` that is the same after a restart gets its leases back at once. */
  constructor(store: Store, holder: string) {
    this.#database = store.database(LEASES);
    this.#holder = holder;
  }

  /** Takes the lease or renews it, for `durationMs` from now. False while another holds it. */
  async acquire(name: string, durationMs: number): Promise<boolean> {
    const changes = await this.#database.run(sql`
      INSERT INTO leases VALUES (${name}, ${this.#holder}, ${databaseNow} + ${Math.ceil(durationMs)})
      ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at
      WHERE leases.holder = excluded.holder OR leases.expires_at <= ${databaseNow}
        OR leases.expires_at > excluded.expires_at + ${CLOCK_STEP_MS}`);
    return changes > 0;
  }

  async release(name: string): Promise<void> {
    await this.#database.run(sql`DELETE FROM leases WHERE name = ${name} AND holder = ${this.#holder}`);
  }

  async holderOf(name: string): Promise<string | undefined> {
    const held = sql`SELECT holder FROM leases WHERE name = ${name} AND expires_at > ${databaseNow}`;
    return (await this.#database.get<{ holder: string }>(held))?.holder;
  }
}
