import { takeEntries, type PlacedEntry } from './table.ts';

const MAX_BYTES = 8 * 2 ** 20;

const shared = (entry: PlacedEntry): PlacedEntry => ({ ...entry, payload: entry.payload.share() });

/** The newest entries, so that readers who keep up never touch the disk and share one inflated copy. */
export class Tail {
  /** An array, because a Map's outgrown tables keep their entries alive until the next full collection. */
  readonly #held: { entry: PlacedEntry; size: number }[] = [];
  #bytes = 0;

  get #first(): number {
    return this.#held[0]?.entry.offset ?? 0;
  }

  add(entry: PlacedEntry): void {
    const { bytes, gzipped, plainSize } = entry.payload;
    const size = bytes.length + (gzipped ? plainSize : 0);
    this.#held.push({ entry: shared(entry), size });
    this.#bytes += size;
    // Remove a quarter at a time, because each removal shifts the rest.
    while (this.#bytes > MAX_BYTES && this.#held.length > 1)
      this.forgetBefore(this.#first + Math.ceil(this.#held.length / 4));
  }

  get(offset: number): PlacedEntry | undefined {
    return offset < this.#first ? undefined : this.#held[offset - this.#first]?.entry;
  }

  /** Empty where `offset` is no longer held. */
  read(offset: number, maxBytes: number): PlacedEntry[] {
    return takeEntries(this.#from(offset), maxBytes).map(shared);
  }

  /** Keeps what readers at these offsets will ask for. One that has fallen further behind reads from the disk. */
  keepFor(offsets: Iterable<number>): void {
    this.forgetBefore(Math.min(...[...offsets].filter((offset) => offset >= this.#first)));
  }

  forgetBefore(offset: number): void {
    for (const { entry, size } of this.#held.splice(0, Math.max(offset - this.#first, 0))) {
      this.#bytes -= size;
      entry.payload.release();
    }
  }

  *#from(offset: number): Generator<PlacedEntry> {
    for (let entry = this.get(offset); entry; entry = this.get(entry.offset + 1)) yield entry;
  }
}
