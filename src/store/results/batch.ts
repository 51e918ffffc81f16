import type { ResultsConfig } from '../../config/sections/results.ts';
import type { Criterion, Result, Sampling } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';

export interface ReceivedTurn {
  turn: Turn;
  /** When its last record arrived. */
  receivedAt: number;
}

export interface StoredTurn extends ReceivedTurn {
  id: number;
}

/** Criteria of one eval that have no verdict yet. */
export interface Pending {
  evalName: string;
  criteria: Criterion[];
  probability: number;
  /** False while the judge budget has yet to decide on the turn. */
  isAdmitted: boolean;
  since: number;
  /** How the budget chose the turn, or until when it has put off deciding. */
  sampling?: Sampling | { decideAt: number } | undefined;
}

/** One eval's results on one turn. With `settings` they are exported as well as stored. */
export interface EvalResults {
  results: Result[];
  settings?: ResultsConfig | undefined;
}

/**
 * What to store of one turn. Without an `id`, the turn is new. If live scoring has stored it already, as in a replay,
 * the write is ignored. If only a run has stored it, the write is added to that turn.
 */
export interface TurnWrite extends ReceivedTurn {
  id?: number | undefined;
  /** For a run over past turns: where the store has the turn already, these results are added to it. */
  joinsStoredTurn?: boolean;
  /** The highest `sample_rate` of the live evals that selected it. */
  sampleRate?: number | undefined;
  /** The spans that the turn used up, which are never assembled again. */
  usedSpanIds?: string[];
  results: EvalResults[];
  pending: Pending[];
  /** The conversation-level evals for which the turn waits until its conversation ends, and when to look. */
  opens?: { evalName: string; checkAt: number }[];
  /** The turns of a joined conversation. It is left out if one of them has been deleted since. */
  quotedTurnIds?: number[] | undefined;
}

/** Results of one turn that are to be exported. */
export interface Outgoing {
  turnId: number;
  turn: Turn;
  results: Result[];
  settings: ResultsConfig;
}

/** A row of the outbox, which stays in the store until the log has these results. */
export interface OutboxEntry {
  id: number;
  outgoing: Outgoing[];
}

/** The part of a `TurnWrite` that the store did not have yet. */
export interface Written extends StoredTurn {
  results: EvalResults[];
  pending: Pending[];
}
