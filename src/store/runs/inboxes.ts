import type { Signal } from '../../model/log.ts';
import type { Queries } from '../database/database.ts';
import { databaseNow, sql } from '../database/sql.ts';

/** An OTLP request that holds only the records of one run's test traces. */
export interface Delivery {
  signal: Signal;
  bytes: Uint8Array;
}

/** A run that has not renewed its inbox for this long is taken to be dead. */
export const INBOX_LIFETIME_MS = 120_000;

const EXPIRED = sql`renewed_at < ${databaseNow} - ${INBOX_LIFETIME_MS}`;

/**
 * How a test's telemetry gets from whichever sidecar received it to the run that waits for it. A record stays only
 * until the run has read it, and one that no run waits for is never stored.
 */
export class Inboxes {
  readonly #queries: Queries;

  constructor(queries: Queries) {
    this.#queries = queries;
  }

  /** Opens the inbox, or keeps it open. */
  async renew(id: string): Promise<void> {
    await this.#queries.run(sql`INSERT INTO inboxes (id, renewed_at) VALUES (${id}, ${databaseNow})
      ON CONFLICT (id) DO UPDATE SET renewed_at = excluded.renewed_at`);
  }

  async deliver(id: string, { signal, bytes }: Delivery): Promise<void> {
    await this.#queries.run(sql`INSERT INTO deliveries (inbox, signal, bytes)
      SELECT id, ${signal}, ${bytes} FROM inboxes WHERE id = ${id} AND NOT ${EXPIRED}`);
  }

  async take(id: string): Promise<Delivery[]> {
    // Most polls find nothing, and a read takes no lock.
    if (!(await this.#queries.get(sql`SELECT 1 AS found FROM deliveries WHERE inbox = ${id} LIMIT 1`))) return [];
    return this.#queries.all(sql`DELETE FROM deliveries WHERE inbox = ${id} RETURNING signal, bytes`);
  }

  async close(id: string): Promise<void> {
    await this.#queries.run(sql`DELETE FROM inboxes WHERE id = ${id}`);
  }

  /** Removes what runs that were killed have left unread. */
  async removeExpired(): Promise<void> {
    if (!(await this.#queries.get(sql`SELECT id FROM inboxes WHERE ${EXPIRED} LIMIT 1`))) return;
    await this.#queries.run(sql`DELETE FROM inboxes WHERE ${EXPIRED}`);
  }
}
