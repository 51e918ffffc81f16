export type Signal = 'traces' | 'logs' | 'metrics';

/** One checked OTLP export request in protobuf. */
export interface Payload {
  readonly signal: Signal;
  /** Results share the log with the app's telemetry, so that there is one export path. */
  readonly origin: 'app' | 'result';
  /** How many spans, log records or metric points it holds. */
  readonly items: number;
  /** The bytes as they arrived, which are gzipped where `gzipped` says so. */
  readonly bytes: Buffer;
  readonly gzipped: boolean;
  /** About the length of `plain()`, known without inflating. */
  readonly plainSize: number;
  /** True where it is known, without a search, to hold no evaluation event. The log does not store this. */
  readonly hasNoEvaluations: boolean;
  /** The bytes without compression. */
  plain(): Buffer;
  /** A second handle on the same bytes, for a holder that will release it in its own time. */
  share(): Payload;
  /**
   * Gives up this handle, whose bytes may then not be used. The last handle to go frees them at once. A handle that is
   * never released leaves that to the garbage collector, which is safe but slower.
   */
  release(): void;
}

export interface LogEntry {
  /** Rises within a partition, perhaps with gaps. */
  readonly offset: number;
  /** Milliseconds since the epoch, by the wall clock. For showing a turn's time, and for windows and retention. */
  readonly receivedAt: number;
  /**
   * The time of arrival on the partition's own clock, which runs only while apps can send and never goes back. The
   * assembler uses this clock, so downtime and changes of the wall clock do not split a turn.
   */
  readonly uptime: number;
  readonly payload: Payload;
}

/** One reader's position in one partition. */
export interface Cursor<Entry = LogEntry> {
  /** Names the partition, so that an offset in it means the same to any process. */
  readonly partition: string;
  /** Aborts when the partition is taken away or the reader is stopped. */
  readonly signal: AbortSignal;
  /**
   * Waits for the next entry, and returns it with further ones up to `maxBytes`. Returns an empty list once `signal`
   * aborts, or if the cursor caught up without finding an entry. The payloads are the reader's to release.
   */
  next(maxBytes: number): Promise<Entry[]>;
  /** Whether `next` has returned all that the partition holds. */
  isCaughtUp(): boolean;
  /** The partition's uptime at present. It is meaningful only while the cursor is caught up. */
  now(): number;
  /** Marks every entry before `offset` as finished. After a restart, reading resumes there or earlier. */
  commit(offset: number): void;
}

/** Delegates every member except `next`, for a cursor that wraps another. */
export function forwardTo(cursor: Cursor): Omit<Cursor, 'next'> {
  return {
    partition: cursor.partition,
    signal: cursor.signal,
    isCaughtUp: () => cursor.isCaughtUp(),
    now: () => cursor.now(),
    commit: (offset) => cursor.commit(offset),
  };
}

/** The first offset that a reader has yet to finish, among the entries of each origin. */
export type ReaderOffsets = Record<Payload['origin'], number>;

export interface Backlog {
  bytes: number;
  /** When the oldest unfinished entry was received. */
  oldestAt: number | null;
}

export interface LogReader {
  backlog(): Backlog;
  /**
   * On a shared log, the time before which every process of this reader has finished all entries, including those of
   * unassigned partitions. Each call starts a refresh in the background, so call it repeatedly.
   */
  finishedUntil?(): number;
  /** Aborts the cursors, waits for their consumers to return, and saves their offsets. */
  stop(): Promise<void>;
}

export interface ReaderOptions {
  /** The reader's offset is stored under this name. */
  name: string;
  /**
   * What this reader's unfinished entries do to a full backlog: `refuse` makes the log turn new requests away,
   * `drop_oldest` moves the reader past its oldest entries.
   */
  onFull: 'refuse' | 'drop_oldest';
  onDropped?(items: number): void;
  /** Receives an entry that is skipped because reading it crashed the process. Must resolve once it has kept a copy. */
  onSetAside?(payload: Payload, signal: AbortSignal): Promise<void>;
  /** Set by a reader that is done with an entry once it has read it, and commits later only to rebuild its state. */
  commitsForReplay?: boolean;
  /** Set by a reader that has no use for results. The log may then leave them out. */
  skipsResults?: boolean;
  /**
   * A shared log assigns this process no partitions until this resolves to true, so that they go to a process that can
   * work.
   */
  ready?: Promise<boolean>;
}

/** Thrown by `append` when the sender should try again later. A shared log may have stored a part. */
export class LogUnavailableError extends Error {}

/** Thrown by `append` for records that can never be stored. The payload's other records are. */
export class PayloadTooLargeError extends Error {}

/** The durable queue between receivers and everything else. A trace's records are always in one partition. */
export interface TelemetryLog {
  /** Whether other processes take over this one's partitions, and so can rely on nothing in its data folder. */
  readonly isShared: boolean;
  /** Resolves once the payload would survive a crash. Results are accepted even when the backlog is full. */
  append(payload: Payload): Promise<void>;
  /** Calls `consume` once for each partition given to this process. It runs until its cursor's signal aborts. */
  read(options: ReaderOptions, consume: (cursor: Cursor) => Promise<void>): LogReader;
  close(): Promise<void>;
}
