import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import { UserError } from '../../model/errors.ts';
import type { LogEntry } from '../../model/log.ts';
import { openDatabase, query } from '../../data-folder/database.ts';
import { unpack, type Packed } from './packing.ts';

// Offsets have no gaps, and entries leave from the front only. `position` is the size of all that came before, so any
// stretch of the log is measured by one subtraction. The blob comes last, so that reading the rest never touches it.
const migrations = [
  `CREATE TABLE entries (offset INTEGER PRIMARY KEY, position INTEGER NOT NULL, received_at INTEGER NOT NULL,
     signal TEXT NOT NULL, origin TEXT NOT NULL, items INTEGER NOT NULL, gzipped INTEGER NOT NULL,
     unpacked_size INTEGER, bytes BLOB NOT NULL);
   CREATE TABLE readers (name TEXT PRIMARY KEY, offset INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE front (offset INTEGER NOT NULL, position INTEGER NOT NULL, received_at INTEGER NOT NULL);
   INSERT INTO front VALUES (0, 0, 0);`,
  // From `offset` on, an entry's uptime is `received_at` less `ahead`, and it is dated no later than `latest`.
  `CREATE TABLE clock (offset INTEGER PRIMARY KEY, ahead INTEGER NOT NULL, latest INTEGER);
   INSERT INTO clock VALUES (0, 0, NULL);
   ALTER TABLE front ADD COLUMN uptime INTEGER NOT NULL DEFAULT 0;`,
];

export const PAGE_SIZE = 65_536;

/** A position between two entries. */
export interface Mark {
  offset: number;
  position: number;
}

export interface Header extends Mark {
  receivedAt: number;
  uptime: number;
}

export type PlacedEntry = LogEntry & Mark;

type EntryRow = Header & Packed;

const FILE = 'log.db';

export const hasLog = (dataDir: string): boolean => existsSync(join(dataDir, FILE));

export function openLogDatabase(dataDir: string, readOnly: boolean = false): DatabaseSync {
  const open = (options: { readOnly: boolean }): DatabaseSync =>
    openDatabase(join(dataDir, FILE), { migrations, pageSize: PAGE_SIZE, ...options });
  try {
    return open({ readOnly });
  } catch (error) {
    // A command that only reads upgrades the file too, so that it works before the first `serve` of a new version.
    if (error instanceof UserError && error.code === 'older_data') return open({ readOnly: false });
    throw error;
  }
}

const RESULT_CODES = { locked: 5, damaged: 11 };

export function failedWith(error: unknown, cause: keyof typeof RESULT_CODES): boolean {
  return ((error as { errcode?: number }).errcode! & 0xff) === RESULT_CODES[cause];
}

function toEntry(row: EntryRow): PlacedEntry {
  const { offset, position, receivedAt, uptime } = row;
  return { offset, position, receivedAt, uptime, payload: unpack(row) };
}

/** Takes the first entry, and further ones while they fit in `maxBytes` once inflated. */
export function takeEntries(entries: Iterable<PlacedEntry>, maxBytes: number): PlacedEntry[] {
  const taken: PlacedEntry[] = [];
  let room = maxBytes;
  for (const entry of entries) {
    room -= entry.payload.plainSize;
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
    const times = 'min(received_at, coalesce(latest, received_at)) AS receivedAt, received_at - ahead AS uptime';
    const stamped =
      'entries e CROSS JOIN clock c ON c.offset = (SELECT max(offset) FROM clock WHERE offset <= e.offset)';
    this.#entriesFrom = query<EntryRow>(
      database,
      `SELECT e.offset, position, ${times}, signal, origin, items, gzipped, unpacked_size AS unpackedSize, bytes AS blob
       FROM ${stamped} WHERE e.offset >= ? ORDER BY e.offset`,
    );
    this.#header = query<Header>(database, `SELECT e.offset, position, ${times} FROM ${stamped} WHERE e.offset = ?`);
    this.#front = query<Header>(database, 'SELECT offset, position, received_at AS receivedAt, uptime FROM front');
    this.#last = query<Header>(
      database,
      `SELECT e.offset + 1 AS offset, position + length(bytes) AS position, ${times}
       FROM ${stamped} ORDER BY e.offset DESC LIMIT 1`,
    );
  }

  /** Before the oldest entry. `receivedAt` is that of the last entry that retention removed, or 0. */
  front(): Header {
    return this.#front.get()!;
  }

  /** After the newest entry, with that entry's `receivedAt`. */
  head(): Header {
    return this.#last.get() ?? this.front();
  }

  header(offset: number): Header | undefined {
    return this.#header.get(offset);
  }

  read(from: number, maxBytes: number): PlacedEntry[] {
    return takeEntries(Iterator.from(this.#entriesFrom.iterate(from)).map(toEntry), maxBytes);
  }

  /** The first offset whose entry is `reached`, else the head. Times and positions only rise, so no index is needed. */
  search(reached: (header: Header) => boolean): number {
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
  const rows = query<{ name: string; offset: number }>(database, 'SELECT name, offset FROM readers').all();
  return new Map(rows.map(({ name, offset }) => [name, offset]));
}
