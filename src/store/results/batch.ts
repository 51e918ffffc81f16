import type { Criterion, Result } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import type { Outgoing } from './outbox.ts';

/** A live turn with its place in the store. */
export interface StoredTurn {
  id: number;
  turn: Turn;
  /** When its last record arrived. */
  receivedAt: number;
}

/** Criteria of one eval that have no verdict yet. */
export interface Pending {
  evalName: string;
  criteria: Criterion[];
  probability: number;
  /** False while the judge budget has yet to decide on the turn. */
  isAdmitted: boolean;
  since: number;
}

/** What one transaction stores. It is applied in the order of these fields. */
export interface Batch {
  /** A turn that no eval selected is stored without its text, only so that it is never assembled again. */
  turns: { stored: StoredTurn; usedSpanIds: string[]; keepsText: boolean }[];
  pending: { turnId: number; pending: Pending }[];
  results: { stored: StoredTurn; results: Result[] }[];
  conversationTurns: { turnId: number; evalName: string; isOpen: boolean }[];
  outgoing: Outgoing[];
  state: Map<string, unknown>;
}

export function emptyBatch(): Batch {
  return { turns: [], pending: [], results: [], conversationTurns: [], outgoing: [], state: new Map() };
}
