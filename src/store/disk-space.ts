import { statfsSync } from 'node:fs';

const MAX_RESERVE_BYTES = 64 * 2 ** 20;

/**
 * Keeps the end of the data folder's disk from new requests. SQLite needs room even to delete, so a disk that was let
 * fill to its last byte could not be emptied again.
 */
export class DiskSpace {
  readonly dataDir: string;
  #reserve = 0;
  /** Above the reserve: as last measured, less what has been admitted since. */
  #room = 0;
  /** What the last refused request would have taken. */
  #wanted = 0;

  constructor(dataDir: string) {
    this.dataDir = dataDir;
  }

  admits(bytes: number): boolean {
    // Once in the journal, and once in the database.
    const needed = 2 * bytes;
    if (needed > this.#room) this.#measure();
    const fits = needed <= this.#room;
    if (fits) this.#room -= needed;
    this.#wanted = fits ? 0 : needed;
    return fits;
  }

  /** How much to free so that requests are not refused. It turns positive a whole reserve before they would be. */
  shortfall(): number {
    this.#measure();
    return Math.max(0, this.#reserve + this.#wanted - this.#room);
  }

  #measure(): void {
    const { bsize, blocks, bavail } = statfsSync(this.dataDir);
    this.#reserve = Math.min(MAX_RESERVE_BYTES, (blocks * bsize) / 8);
    // Some network file systems report no size at all.
    this.#room = blocks === 0 ? Infinity : bavail * bsize - this.#reserve;
  }
}
