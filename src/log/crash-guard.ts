import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { isObject, tryParseJson } from '../model/json.ts';
import { forwardTo, type Cursor, type LogEntry, type Payload, type ReaderOptions } from '../model/log.ts';
import { emptyPayload } from '../otlp/payload.ts';
import { logger } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';

const LARGE_ENTRY_BYTES = 2 ** 20;
/**
 * How many crashes an entry may cause. A small one gets more, since it cannot exhaust memory and the kills may be
 * external.
 */
const MOST_CRASHES = { large: 2, small: 4 };
/**
 * An entry this large is still suspected for a while after it is read, while its turns are closed, checked and stored.
 */
const LINGERING = { fromBytes: 4 * 2 ** 20, forMs: 5000 };
const REMEMBERED_SUSPECTS = 200;

const setAside = counter('entries_set_aside', 'Log entries passed over because reading them ended the process.', [
  'reader',
]);

/** Entries are named by reader, partition and offset. */
interface Saved {
  /** The entries that are being decoded now. */
  active: string[];
  lingering: string[];
  crashes: [entry: string, count: number][];
}

/** Calls `onUse` when a reader starts work on the payload. */
class WatchedPayload implements Payload {
  readonly signal: Payload['signal'];
  readonly origin: Payload['origin'];
  readonly items: number;
  readonly gzipped: boolean;
  readonly plainSize: number;
  readonly hasNoEvaluations: boolean;
  readonly #payload: Payload;
  readonly #onUse: () => void;

  constructor(payload: Payload, onUse: () => void) {
    ({
      signal: this.signal,
      origin: this.origin,
      items: this.items,
      gzipped: this.gzipped,
      plainSize: this.plainSize,
      hasNoEvaluations: this.hasNoEvaluations,
    } = payload);
    this.#payload = payload;
    this.#onUse = onUse;
  }

  get bytes(): Buffer {
    return this.#payload.bytes;
  }

  plain(): Buffer {
    this.#onUse();
    return this.#payload.plain();
  }

  share(): Payload {
    return new WatchedPayload(this.#payload.share(), this.#onUse);
  }

  release(): void {
    this.#payload.release();
  }
}

/**
 * Ends crash loops. An acknowledged entry is read again at every start, so one that kills the process would do so for
 * ever. The guard writes down which entries are being worked on, and the next process counts a crash against those.
 * The file is never synced, since it need only outlast the process.
 */
export class CrashGuard implements Disposable {
  readonly #file: number;
  readonly #active = new Set<string>();
  readonly #lingering = new Map<string, NodeJS.Timeout>();
  readonly #crashes: Map<string, number>;
  #activeReader = '';
  #length: number;
  #clearing: NodeJS.Immediate | undefined;

  constructor(dataDir: string) {
    this.#file = openSync(join(dataDir, 'in-progress'), constants.O_RDWR | constants.O_CREAT, 0o600);
    const text = readFileSync(this.#file, 'utf8');
    const saved = tryParseJson(text);
    const { active = [], lingering = [], crashes = [] } = isObject(saved) ? (saved as Partial<Saved>) : {};
    this.#length = text.length;
    this.#crashes = new Map(crashes.slice(-REMEMBERED_SUSPECTS));
    for (const key of active.length > 0 ? active : lingering) this.#crashes.set(key, (this.#crashes.get(key) ?? 0) + 1);
    this.#save();
  }

  /** The same cursor, with an empty payload in place of each entry that has ended the process too often. */
  watch(cursor: Cursor, options: ReaderOptions): Cursor {
    const keyOf = ({ offset }: LogEntry): string => `${options.name} ${cursor.partition} ${offset}`;
    let waiting: LogEntry[] = [];
    return {
      ...forwardTo(cursor),
      isCaughtUp: () => waiting.length === 0 && cursor.isCaughtUp(),
      next: async (maxBytes) => {
        if (waiting.length === 0) waiting = await cursor.next(maxBytes);
        // Suspects go one at a time, so that the next crash tells which of them it was.
        const hasSuspect = this.#crashes.size > 0 && waiting.some((entry) => this.#crashes.has(keyOf(entry)));
        if (hasSuspect) await new Promise(setImmediate);
        if (hasSuspect && this.#isCondemned(keyOf(waiting[0]!), waiting[0]!.payload)) {
          await this.#setAside(waiting[0]!, options, cursor.signal);
          return [{ ...waiting.shift()!, payload: emptyPayload() }];
        }
        return waiting.splice(0, hasSuspect ? 1 : Infinity).map((entry) => {
          const lingers = options.commitsForReplay === true && entry.payload.plainSize >= LINGERING.fromBytes;
          const key = keyOf(entry);
          return {
            ...entry,
            payload: new WatchedPayload(entry.payload, () => this.#begin(options.name, key, lingers)),
          };
        });
      },
    };
  }

  [Symbol.dispose](): void {
    clearImmediate(this.#clearing);
    for (const timer of this.#lingering.values()) clearTimeout(timer);
    this.#active.clear();
    this.#lingering.clear();
    this.#save();
    closeSync(this.#file);
  }

  #isCondemned(key: string, { plainSize }: Payload): boolean {
    return (this.#crashes.get(key) ?? 0) >= MOST_CRASHES[plainSize >= LARGE_ENTRY_BYTES ? 'large' : 'small'];
  }

  async #setAside({ offset, payload }: LogEntry, options: ReaderOptions, signal: AbortSignal): Promise<void> {
    setAside.inc({ reader: options.name });
    const fields = { reader: options.name, offset, items: payload.items, bytes: payload.plainSize };
    logger.error(fields, 'A request has ended the process more than once, so this reader sets it aside and goes on');
    await options.onSetAside?.(payload, signal).catch(() => {});
  }

  #begin(reader: string, key: string, lingers: boolean): void {
    if (this.#active.has(key)) return;
    // Readers share one thread, so if this reader is running, the previous reader's step has finished safely.
    if (reader !== this.#activeReader) this.#acquit();
    this.#activeReader = reader;
    this.#active.add(key);
    if (lingers && !this.#lingering.has(key)) {
      const end = (): void => {
        this.#lingering.delete(key);
        this.#crashes.delete(key);
        this.#save();
      };
      this.#lingering.set(key, setTimeout(end, LINGERING.forMs).unref());
    }
    this.#save();
    this.#clearing ??= setImmediate(() => {
      this.#clearing = undefined;
      this.#acquit();
      this.#save();
    });
  }

  #acquit(): void {
    for (const key of this.#active) if (!this.#lingering.has(key)) this.#crashes.delete(key);
    this.#active.clear();
  }

  #save(): void {
    const saved: Saved = {
      active: [...this.#active],
      lingering: [...this.#lingering.keys()],
      crashes: [...this.#crashes],
    };
    const text = JSON.stringify(saved);
    try {
      // Pad with spaces to overwrite a longer earlier state, so that one write is enough.
      writeSync(this.#file, text.padEnd(this.#length), 0);
      this.#length = text.length;
    } catch {
      // On a full disk the readers go on unguarded.
    }
  }
}
