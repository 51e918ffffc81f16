import type { Cursor, LogEntry, ReaderOptions } from '../../model/log.ts';

interface Source {
  headOffset(): number;
  uptime(): number;
  entriesFrom(offset: number, maxBytes: number): LogEntry[];
  onMoved(): void;
}

export class SqliteCursor implements Cursor {
  readonly partition: string = 'log.db';
  readonly options: ReaderOptions;
  /** The next entry to hand out. Never behind `committed`. */
  readOffset: number;
  committed: number;
  readonly #source: Source;
  readonly #controller = new AbortController();
  #arrival: PromiseWithResolvers<void> | undefined;

  constructor(options: ReaderOptions, offset: number, source: Source) {
    this.options = options;
    this.readOffset = this.committed = offset;
    this.#source = source;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** The first entry that counts as this reader's backlog. */
  get unfinished(): number {
    return this.options.commitsForReplay ? this.readOffset : this.committed;
  }

  async next(maxBytes: number): Promise<LogEntry[]> {
    while (this.isCaughtUp() && !this.signal.aborted) await (this.#arrival ??= Promise.withResolvers()).promise;
    if (this.signal.aborted) return [];
    const entries = this.#source.entriesFrom(this.readOffset, maxBytes);
    this.readOffset = entries.at(-1)!.offset + 1;
    this.#source.onMoved();
    return entries;
  }

  isCaughtUp(): boolean {
    return this.readOffset >= this.#source.headOffset();
  }

  now(): number {
    return this.#source.uptime();
  }

  commit(offset: number): void {
    this.committed = Math.max(this.committed, offset);
    this.readOffset = Math.max(this.readOffset, offset);
  }

  wake(): void {
    this.#arrival?.resolve();
    this.#arrival = undefined;
  }

  abort(): void {
    this.#controller.abort();
    this.wake();
  }
}
