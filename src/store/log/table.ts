import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { DatabaseSync, SQLOutputValue } from 'node:sqlite';
import type { LogEntry, Payload, Signal } from '../../model/log.ts';
import { createPayload, plainSize } from '../../otlp/payload.ts';
import { openDatabase } from '../database.ts';

// Offsets have no gaps, and entries leave from the front only. `position` is the size of all that came before, so any
// stretch of the log is measured by one subtraction. The blob comes last, so that reading the rest never touches it.
const migrations = [
  `CREATE TABLE entries (offset INTEGER PRIMARY KEY, position INTEGER NOT NULL, received_at INTEGER NOT NULL,
     signal TEXT NOT NULL, origin TEXT NOT NULL, items INTEGER NOT NULL, gzipped INTEGER NOT NULL, bytes BLOB NOT NULL);
   CREATE TABLE readers (name TEXT PRIMARY KEY, offset INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE front (offset INTEGER NOT NULL, position INTEGER NOT NULL, received_at INTEGER NOT NULL);
   INSERT INTO front VALUES (0, 0, 0);`,
];

export const PAGE_SIZE = 65_536;

/** A place between two entries. */
export interface Mark {
  offset: number;
  position: number;
}

export type PlacedEntry = LogEntry & Mark;

const FILE = 'log.db';

export const hasLog = (dataDir: string): boolean => existsSync(join(dataDir, FILE));

export function openLogDatabase(dataDir: string, readOnly: boolean = false): DatabaseSync {
  return openDatabase(join(dataDir, FILE), { migrations, readOnly, pageSize: PAGE_SIZE });
}

function toEntry(row: Record<string, SQLOutputValue>): PlacedEntry {
  const blob = row.bytes as Uint8Array;
  return {
    offset: row.offset as number,
    position: row.position as number,
    receivedAt: row.received_at as number,
    payload: createPayload({
      signal: row.signal as Signal,
      origin: row.origin as Payload['origin'],
      items: row.items as number,
      gzipped: row.gzipped === 1,
      bytes: Buffer.from(blob.buffer, blob.byteOffset, blob.byteLength),
    }),
  };
}

/** Takes the first entry, and further ones while they fit in `maxBytes` once inflated. */
export function takeEntries(entries: Iterable<PlacedEntry>, maxBytes: number): PlacedEntry[] {
  const taken: PlacedEntry[] = [];
  let room = maxBytes;
  for (const entry of entries) {
    room -= plainSize(entry.payload);
    if (room >= 0 || taken.length === 0) taken.push(entry);
    if (room <= 0) break;
  }
  return taken;
}

/** The log's rows, for whoever reads them. */
export class LogTable {
  readonly #entriesFrom;
  readonly #header;
  readonly #front;
  readonly #last;

  constructor(database: DatabaseSync) {
    this.#entriesFrom = database.prepare('SELECT * FROM entries WHERE offset >= ? ORDER BY offset');
    this.#header = database.prepare('SELECT offset, position, received_at AS receivedAt FROM entries WHERE offset = ?');
    this.#front = database.prepare('SELECT offset, position, received_at AS receivedAt FROM front');
    this.#last = database.prepare(`SELECT offset + 1 AS offset, position + length(bytes) AS position,
      received_at AS receivedAt FROM entries ORDER BY entries.offset DESC LIMIT 1`);
  }

  /** Before the oldest entry. `receivedAt` is that of the last entry that retention removed, or 0. */
  front(): Mark & { receivedAt: number } {
    return this.#front.get() as unknown as Mark & { receivedAt: number };
  }

  /** After the newest entry, with that entry's `receivedAt`. */
  head(): Mark & { receivedAt: number } {
    return (this.#last.get() as (Mark & { receivedAt: number }) | undefined) ?? this.front();
  }

  header(offset: number): (Mark & { receivedAt: number }) | undefined {
    return this.#header.get(offset) as (Mark & { receivedAt: number }) | undefined;
  }

  read(from: number, maxBytes: number): PlacedEntry[] {
    return takeEntries(Iterator.from(this.#entriesFrom.iterate(from)).map(toEntry), maxBytes);
  }

  /** The first offset whose entry is `reached`, else the head. Times and positions only rise, so no index is needed. */
  search(reached: (header: Mark & { receivedAt: number }) => boolean): number {
    let low = this.front().offset;
    let high = this.head().offset;
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      const header = this.header(middle);
      if (header && reached(header)) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}

export function readPlaces(database: DatabaseSync): Map<string, number> {
  const rows = database.prepare('SELECT name, offset FROM readers').all();
  return new Map(rows.map(({ name, offset }) => [name as string, offset as number]));
}
