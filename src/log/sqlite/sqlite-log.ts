import type { DatabaseSync } from 'node:sqlite';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../model/errors.ts';
import {
  LogUnavailableError,
  type Backlog,
  type Cursor,
  type LogEntry,
  type LogReader,
  type Payload,
  type ReaderOptions,
  type TelemetryLog,
} from '../../model/log.ts';
import { BackgroundTask } from '../../net/background.ts';
import { warnOccasionally } from '../../telemetry/logger.ts';
import { counter } from '../../telemetry/metrics.ts';
import { query, transaction } from '../../data-folder/database.ts';
import { free } from '../../otlp/buffers.ts';
import { emptyPayload } from '../../otlp/payload.ts';
import { CrashGuard } from '../crash-guard.ts';
import { SYSTEM_CLOCK, type Clock, type UptimeClock } from '../uptime-clock.ts';
import { JournalSync } from './journal-sync.ts';
import { Packer } from './packing.ts';
import { LogPruner } from './pruner.ts';
import { SqliteCursor } from './sqlite-cursor.ts';
import { Stamper, type Stamp } from './stamper.ts';
import {
  failedWith,
  LogTable,
  openLogDatabase,
  PAGE_SIZE,
  readPlaces,
  type Header,
  type PlacedEntry,
} from './table.ts';
import { Tail } from './tail.ts';

const SAVE_PLACES_EVERY_MS = 500;
/** Checkpoints run on this thread, so they are kept short. */
const CHECKPOINT_BYTES = 3 * 2 ** 20;
/** Waiting for a lock blocks this thread, so the wait is short. After that, senders are told to retry. */
const LOCK_WAIT_MS = 100;

const damagedEntries = counter('damaged_entries', 'Log entries that a reader lost to damage in log.db.', ['reader']);

/**
 * The log of one machine: a single partition in `log.db`. Readers see an entry after its commit, and an append
 * resolves after the disk sync that follows. Appends that arrive during one sync share the next commit. Readers' offsets
 * are saved a little late, so a crash can repeat entries but never skip them.
 */
export class SqliteLog implements TelemetryLog {
  readonly isShared: boolean = false;
  readonly pruner: LogPruner;
  readonly uptime: UptimeClock;
  readonly #stamper: Stamper;
  readonly #guard: CrashGuard;
  readonly #database: DatabaseSync;
  readonly #table: LogTable;
  readonly #journal: JournalSync;
  readonly #insert;
  readonly #savePlace;
  readonly #maxBacklogBytes: number;
  readonly #tail = new Tail();
  readonly #headers = new LRUCache<number, Header>({ max: 16 });
  readonly #packer = new Packer();
  readonly #cursors = new Set<SqliteCursor>();
  readonly #savedPlaces: Map<string, number>;
  readonly #saves: BackgroundTask;
  /** About how much the journal has grown since the last checkpoint. */
  #journalBytes = 0;
  /** Resolves when the latest group is on the disk. The next one gathers until then. */
  #synced: Promise<void> = Promise.resolve();
  #head: Header;
  #group: { payloads: Payload[]; bytes: number; committed: PromiseWithResolvers<void> } | undefined;

  constructor(dataDir: string, { maxBacklogBytes, clock = SYSTEM_CLOCK }: { maxBacklogBytes: number; clock?: Clock }) {
    this.#database = openLogDatabase(dataDir);
    // Set SQLite's own checkpoint high, as a fallback only, because it runs inside a commit while senders wait.
    this.#database.exec(`PRAGMA wal_autocheckpoint = ${(2 * CHECKPOINT_BYTES) / PAGE_SIZE}`);
    this.#database.exec(`PRAGMA busy_timeout = ${LOCK_WAIT_MS}`);
    this.#guard = new CrashGuard(dataDir);
    this.#table = new LogTable(this.#database);
    this.#insert = this.#database.prepare('INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)');
    this.#savePlace = this.#database.prepare('REPLACE INTO readers VALUES (?, ?)');
    this.#maxBacklogBytes = maxBacklogBytes;
    this.#head = this.#table.head();
    this.#journal = new JournalSync(this.#database);
    this.#stamper = new Stamper(this.#database, this.#head, clock);
    this.uptime = this.#stamper.uptime;
    this.#savedPlaces = readPlaces(this.#database);
    this.#saves = new BackgroundTask({ everyMs: SAVE_PLACES_EVERY_MS }, () => this.#savePlaces());
    this.pruner = new LogPruner(this.#database, this.#table, () =>
      Math.min(this.#head.offset, ...this.#cursors.values().map((cursor) => cursor.committed)),
    );
  }

  async append(payload: Payload): Promise<void> {
    if (payload.origin === 'app') this.#makeRoom(payload.bytes.length + (this.#group?.bytes ?? 0));
    if (!this.#group) {
      this.#group = { payloads: [], bytes: 0, committed: Promise.withResolvers() };
      void this.#synced.then(() => setImmediate(() => this.#commitGroup()));
    }
    this.#group.payloads.push(payload);
    this.#group.bytes += payload.bytes.length;
    return this.#group.committed.promise;
  }

  /** A reader that is new to this log starts at its head, so adding an exporter does not send it the past. */
  read(options: ReaderOptions, consume: (cursor: Cursor) => Promise<void>): LogReader {
    const start = Math.max(this.#savedPlaces.get(options.name) ?? this.#head.offset, this.#table.front().offset);
    const cursor = new SqliteCursor(options, start, {
      headOffset: () => this.#head.offset,
      uptime: () => this.uptime.now(),
      entriesFrom: (offset, maxBytes) => {
        const recent = this.#tail.read(offset, maxBytes);
        return recent.length > 0 ? recent : this.#readStored(options.name, offset, maxBytes);
      },
      onMoved: () => this.#trimTail(),
    });
    this.#cursors.add(cursor);
    this.#savePlaces();
    const consumed = consume(this.#guard.watch(cursor, options));
    return {
      backlog: () => this.#backlogFrom(cursor.unfinished),
      stop: async () => {
        cursor.abort();
        await consumed;
        this.#savePlaces();
        this.#cursors.delete(cursor);
      },
    };
  }

  /**
   * Closes a schedule's window: nothing will be dated before `time` any more. An empty entry records the uptime at which
   * the window ended, so that its replay and the next window's divide the open turns between them in the same way.
   */
  seal(time: number): void {
    this.#stamper.seal(time);
    if (this.#head.receivedAt >= time) return;
    // If the entry cannot be written, a turn may fall in both windows. Its results are still stored only once.
    this.append(emptyPayload()).catch(() => {});
    this.#commitGroup();
  }

  /** Readers that once left entries unfinished and are not reading now, such as an exporter gone from the config. */
  absentReaders(): { name: string; bytes: number }[] {
    const present = new Set(this.#cursors.values().map((cursor) => cursor.options.name));
    const front = this.#table.front().offset;
    return [...this.#savedPlaces]
      .map(([name, offset]) => ({ name, bytes: this.#backlogFrom(Math.max(offset, front)).bytes }))
      .filter(({ name, bytes }) => bytes > 0 && !present.has(name));
  }

  /** Drops the copies held in memory, after stored entries were rewritten. */
  forgetRecent(): void {
    this.#tail.forgetBefore(Infinity);
    this.#headers.clear();
  }

  async close(): Promise<void> {
    void this.#saves.stop();
    this.#commitGroup();
    this.#savePlaces();
    this.#guard[Symbol.dispose]();
    await this.#journal.close();
    this.#database.close();
  }

  /** A damaged entry is given as an empty one, so that it holds up no other. */
  #readStored(reader: string, offset: number, maxBytes: number, table: LogTable = this.#table): LogEntry[] {
    try {
      return table.read(offset, maxBytes);
    } catch (error) {
      if (!failedWith(error, 'damaged')) throw error;
      // The fault may lie in a later entry. A statement that has failed repeats its error once, so a new one is used.
      if (table === this.#table) return this.#readStored(reader, offset, 1, new LogTable(this.#database));
      damagedEntries.inc({ reader });
      warnOccasionally(
        'log-damaged',
        { reader, offset },
        'log.db is damaged, and a request in it is lost. Run `turnmark doctor`',
      );
      const { receivedAt, uptime } = this.#table.front();
      return [{ offset, receivedAt, uptime, payload: emptyPayload() }];
    }
  }

  #trimTail(): void {
    this.#tail.keepFor(this.#cursors.values().map((cursor) => cursor.readOffset));
  }

  /** Each request asks for every reader's oldest entry, which rarely changes between two requests. */
  #headerOf(offset: number): Header | undefined {
    const known = this.#tail.get(offset) ?? this.#headers.get(offset);
    return known ?? this.#headers.set(offset, this.#table.header(offset)).get(offset);
  }

  #backlogFrom(offset: number): Backlog {
    const oldest = offset < this.#head.offset ? this.#headerOf(offset) : undefined;
    return oldest
      ? { bytes: this.#head.position - oldest.position, oldestAt: oldest.receivedAt }
      : { bytes: 0, oldestAt: null };
  }

  #makeRoom(incoming: number): void {
    // A reader with an empty backlog accepts a request of any size, or a very large one could never be accepted.
    const full = [...this.#cursors].filter((cursor) => {
      const { bytes } = this.#backlogFrom(cursor.unfinished);
      return bytes > 0 && bytes + incoming > this.#maxBacklogBytes;
    });
    // A healthy reader can be full for a moment too, so name the one that is furthest behind.
    const refusing = full
      .sort((a, b) => a.unfinished - b.unfinished)
      .find(({ options }) => options.onFull === 'refuse');
    if (refusing) throw new LogUnavailableError(`The backlog is full: ${refusing.options.name} has fallen behind.`);
    for (const cursor of full) {
      // Drop 5% more than is needed, so that this search is not repeated for every request.
      const keepFrom = this.#head.position + incoming - this.#maxBacklogBytes * 0.95;
      const offset = this.#table.search(({ position }) => position >= keepFrom);
      const dropped = query<{ items: number }>(
        this.#database,
        'SELECT total(items) AS items FROM entries WHERE offset >= ? AND offset < ?',
      );
      cursor.options.onDropped?.(dropped.get(cursor.committed, offset)!.items);
      cursor.commit(offset);
    }
  }

  #commitGroup(): void {
    if (!this.#group) return;
    const { payloads, committed } = this.#group;
    this.#group = undefined;
    let stamp: Stamp;
    let { offset, position } = this.#head;
    const entries: PlacedEntry[] = [];
    try {
      stamp = transaction(this.#database, () => {
        const { receivedAt, uptime } = this.#stamper.stamp(this.#head);
        for (const payload of payloads) {
          const { signal, origin, items, gzipped, unpackedSize, blob } = this.#packer.pack(payload);
          this.#insert.run(offset, position, receivedAt, signal, origin, items, gzipped, unpackedSize, blob);
          entries.push({ offset: offset++, position, receivedAt, uptime, payload });
          position += blob.length;
          if (unpackedSize !== null) free(blob);
        }
        return { receivedAt, uptime };
      });
    } catch (error) {
      return committed.reject(this.#unwritable(error));
    }
    this.#journalBytes += position - this.#head.position + 2 * PAGE_SIZE;
    this.#head = { offset, position, ...stamp };
    this.#synced = this.#journal.sync().then(committed.resolve, (error) => committed.reject(this.#unwritable(error)));
    for (const entry of entries) this.#tail.add(entry);
    this.#trimTail();
    // Wake the readers later, so that senders are answered first.
    setImmediate(() => {
      this.#checkpoint();
      for (const cursor of this.#cursors) cursor.wake();
    });
  }

  #unwritable(error: unknown): Error {
    // Removing data would help with neither a lock nor damage.
    if (!failedWith(error, 'locked') && !failedWith(error, 'damaged')) this.pruner.isShortOfSpace = true;
    return new LogUnavailableError(`The log cannot be written: ${messageOf(error)}.`);
  }

  #checkpoint(): void {
    if (this.#journalBytes < CHECKPOINT_BYTES || !this.#database.isOpen) return;
    this.#journalBytes = 0;
    try {
      this.#database.exec('PRAGMA wal_checkpoint(PASSIVE)');
    } catch {
      // The journal still holds it all, and a full disk shows at the next append.
    }
  }

  #savePlaces(): void {
    const moved = [...this.#cursors].filter(
      ({ options, committed }) => this.#savedPlaces.get(options.name) !== committed,
    );
    if (moved.length === 0) return;
    try {
      transaction(this.#database, () => {
        for (const { options, committed } of moved) this.#savePlace.run(options.name, committed);
        this.#stamper.save();
      });
      // A disk that cannot sync shows at the next append.
      this.#journal.sync().catch(() => {});
      for (const { options, committed } of moved) this.#savedPlaces.set(options.name, committed);
    } catch (error) {
      warnOccasionally(
        'log-places',
        { error: messageOf(error) },
        "Cannot save the readers' places; a restart would repeat some work",
      );
    }
  }
}
