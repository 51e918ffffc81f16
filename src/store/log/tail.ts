import { takeEntries, type PlacedEntry } from './table.ts';

const MAX_BYTES = 8 * 2 ** 20;

/** The newest entries, so that readers who keep up never touch the disk and share one inflated copy. */
export class Tail {
  readonly #entries = new Map<number, { entry: PlacedEntry; size: number }>();
  #first = 0;
  #bytes = 0;

  add(entry: PlacedEntry): void {
    const { bytes, gzipped } = entry.payload;
    const size = bytes.length + (gzipped ? entry.payload.plain().length : 0);
    if (this.#entries.size === 0) this.#first = entry.offset;
    this.#entries.set(entry.offset, { entry, size });
    this.#bytes += size;
    while (this.#bytes > MAX_BYTES && this.#entries.size > 1) this.forgetBefore(this.#first + 1);
  }

  get(offset: number): PlacedEntry | undefined {
    return this.#entries.get(offset)?.entry;
  }

  /** Empty where `offset` is no longer held. */
  read(offset: number, maxBytes: number): PlacedEntry[] {
    return takeEntries(this.#from(offset), maxBytes);
  }

  /** Keeps what readers at these offsets will ask for. One that has fallen further behind reads from the disk. */
  keepFor(offsets: Iterable<number>): void {
    this.forgetBefore(Math.min(...[...offsets].filter((offset) => offset >= this.#first)));
  }

  forgetBefore(offset: number): void {
    for (; this.#first < offset && this.#entries.size > 0; this.#first++) {
      this.#bytes -= this.#entries.get(this.#first)!.size;
      this.#entries.delete(this.#first);
    }
  }

  *#from(offset: number): Generator<PlacedEntry> {
    for (let entry = this.get(offset); entry; entry = this.get(entry.offset + 1)) yield entry;
  }
}
