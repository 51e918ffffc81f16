import { randomBytes } from 'node:crypto';
import { existsSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const MAX_RESERVE_BYTES = 64 * 2 ** 20;
/** Enough space for a checkpoint, which SQLite needs before it can delete anything. */
const MAX_BALLAST_BYTES = 16 * 2 ** 20;
const BALLAST_BELOW_BYTES = 2 ** 30;

const ballastFile = (dataDir: string): string => join(dataDir, 'ballast');

export function dropBallast(dataDir: string): void {
  rmSync(ballastFile(dataDir), { force: true });
}

/**
 * Refuses new requests while the disk is nearly full. SQLite needs room even to delete, so a completely full disk could
 * never be emptied again.
 */
export class DiskSpace {
  readonly dataDir: string;
  #reserve = 0;
  /** Free bytes above the reserve: the last measurement, less what has been admitted since. */
  #room = 0;
  /** What the last refused request would have taken. */
  #wanted = 0;

  constructor(dataDir: string) {
    this.dataDir = dataDir;
  }

  /** Whether the last request was refused, and would be again. */
  get isRefusing(): boolean {
    if (this.#wanted > 0) this.#measure();
    return this.#wanted > 0 && this.#wanted > this.#room;
  }

  /** Results may take half of the reserve. The other half is for retention. */
  admitsResults(): boolean {
    this.#measure();
    return this.#room > -this.#reserve / 2;
  }

  admits(bytes: number): boolean {
    // A request is written twice: to the journal, and then to the database.
    const needed = 2 * bytes;
    if (needed > this.#room) this.#measure();
    const fits = needed <= this.#room;
    if (fits) this.#room -= needed;
    this.#wanted = fits ? 0 : needed;
    return fits;
  }

  /** How many bytes retention should free. This turns positive one reserve before requests would be refused. */
  shortfall(): number {
    this.#measure();
    return Math.max(0, this.#reserve + this.#wanted - this.#room);
  }

  /**
   * Other programs ignore the reserve, so on a tight disk a ballast file holds space. It is deleted when the disk
   * fills.
   */
  tendBallast(): void {
    this.#measure();
    const size = Math.floor(Math.min(MAX_BALLAST_BYTES, this.#reserve * 0.75));
    if (this.#room < -this.#reserve / 2 || this.#room > 2 * BALLAST_BELOW_BYTES) dropBallast(this.dataDir);
    else if (this.#room > size && this.#room < BALLAST_BELOW_BYTES && !existsSync(ballastFile(this.dataDir))) {
      // The bytes are random, so that a file system cannot compress them.
      writeFileSync(ballastFile(this.dataDir), randomBytes(size), { mode: 0o600 });
    }
  }

  #measure(): void {
    const { bsize, blocks, bavail } = statfsSync(this.dataDir);
    this.#reserve = Math.min(MAX_RESERVE_BYTES, (blocks * bsize) / 8);
    // Some network file systems report no size at all.
    this.#room = blocks === 0 ? Infinity : bavail * bsize - this.#reserve;
  }
}
