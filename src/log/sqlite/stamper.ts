import type { DatabaseSync } from 'node:sqlite';
import { query } from '../../data-folder/database.ts';
import type { LogEntry } from '../../model/log.ts';
import { COUNTED_OUTAGE_MS, UptimeClock, type Clock } from '../uptime-clock.ts';
import type { Header } from './table.ts';

/** The two clocks are read one after the other and rounded, so their difference wavers by itself. */
const JITTER_MS = 5;
/** If the wall clock is set back by less than this, entries keep the latest time until it catches up. */
const SMALL_STEP_MS = 1000;
/** A window that was sealed further ahead than this was sealed by a wrong clock. */
const LONGEST_SEAL_MS = 86_400_000;

export type Stamp = Pick<LogEntry, 'receivedAt' | 'uptime'>;

/**
 * Gives each entry its two times. A row stores only `received_at`. The `clock` table has a row for each stretch of
 * entries over which wall time and uptime ran together: a new one begins at a restart, a refusal or a clock step.
 */
export class Stamper {
  readonly uptime: UptimeClock;
  readonly #database: DatabaseSync;
  readonly #clock: Clock;
  /** Before this offset the log was written by an earlier process. */
  readonly #firstOffset: number;
  #sealedUpTo = 0;

  constructor(database: DatabaseSync, head: Header, clock: Clock) {
    this.#database = database;
    this.#clock = clock;
    this.#firstOffset = head.offset;
    const saved = query<{ uptime: number }>(database, 'SELECT uptime FROM front').get()!.uptime;
    this.uptime = new UptimeClock(Math.max(saved, head.uptime) + COUNTED_OUTAGE_MS, clock);
  }

  /** No entry is dated earlier, so a schedule's window that was read stays closed when the clock is set back. */
  seal(time: number): void {
    this.#sealedUpTo = Math.max(this.#notBefore(this.#clock.wall()), time);
  }

  /** For entries appended at `head`. Call it in their transaction. */
  stamp(head: Header): Stamp {
    const [wall, uptime] = [this.#clock.wall(), this.uptime.now()];
    const time = Math.max(wall, this.#notBefore(wall));
    const isSetBack = head.receivedAt - time > SMALL_STEP_MS;
    const receivedAt = isSetBack ? time : Math.max(time, head.receivedAt);
    const inStep = head.uptime + receivedAt - head.receivedAt;
    const goesOn = head.offset > this.#firstOffset && !isSetBack;
    if (goesOn && Math.abs(uptime - inStep) <= JITTER_MS) return { receivedAt, uptime: inStep };

    if (isSetBack) {
      // Earlier entries cannot have arrived later than this one, so those that claim to are re-dated to now.
      this.#database.prepare('UPDATE clock SET latest = ?1 WHERE latest IS NULL OR latest > ?1').run(time);
      this.#database.prepare('UPDATE front SET received_at = min(received_at, ?)').run(time);
    }
    const stamp = { receivedAt, uptime: Math.max(uptime, head.uptime) };
    this.#database.prepare('REPLACE INTO clock VALUES (?, ?, NULL)').run(head.offset, receivedAt - stamp.uptime);
    return stamp;
  }

  /** Saves the uptime for the next process, so that a wait which has run out also runs out in a replay. */
  save(): void {
    this.#database.prepare('UPDATE front SET uptime = ?').run(this.uptime.now());
  }

  #notBefore(wall: number): number {
    return this.#sealedUpTo - wall > LONGEST_SEAL_MS ? 0 : this.#sealedUpTo;
  }
}
