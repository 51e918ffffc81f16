import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import { openDatabase } from '../../data-folder/database.ts';

/** Reasons that a healthy sidecar gives all day. Leaving them out of `results_unusual` keeps that index nearly free. */
export const USUAL_REASONS = ['not_applicable', 'no_context', 'over_budget', 'undecided'];

/** A query must hold this very term for SQLite to use the index. */
export const IS_UNUSUAL = `reason NOT IN ('${USUAL_REASONS.join("', '")}')`;

// Turn ids rise with time, so all but `turns_by_trace` is written at its end and pruned from its front.
// Text is in `turn_texts` and in the `detail` and `details` of `results`; the rest outlives it.
const migrations = [
  `CREATE TABLE sources (id INTEGER PRIMARY KEY, service_name TEXT NOT NULL, agent_name TEXT NOT NULL,
     agent_version TEXT NOT NULL, model TEXT NOT NULL, UNIQUE (service_name, agent_name, agent_version, model));
   CREATE TABLE criteria (id INTEGER PRIMARY KEY, eval_name TEXT NOT NULL, name TEXT NOT NULL,
     fingerprint TEXT NOT NULL, criterion TEXT NOT NULL, UNIQUE (eval_name, name, fingerprint));

   CREATE TABLE turns (id INTEGER PRIMARY KEY, trace_key INTEGER NOT NULL, trace_id TEXT NOT NULL, span_id TEXT NOT NULL,
     answer_span_id TEXT NOT NULL, level TEXT NOT NULL, used_span_ids TEXT NOT NULL, source_id INTEGER NOT NULL,
     conversation_id TEXT, received_at INTEGER NOT NULL, skip_reason TEXT);
   CREATE INDEX turns_by_trace ON turns (trace_key);
   CREATE TABLE turn_texts (turn_id INTEGER PRIMARY KEY, position INTEGER NOT NULL, turn TEXT NOT NULL);

   CREATE TABLE results (turn_id INTEGER NOT NULL, criterion_id INTEGER NOT NULL, status TEXT NOT NULL, reason TEXT,
     score REAL, passed INTEGER, probability REAL NOT NULL, time INTEGER NOT NULL, detail TEXT, details TEXT,
     PRIMARY KEY (turn_id, criterion_id)) WITHOUT ROWID;
   CREATE INDEX results_pending ON results (turn_id) WHERE status = 'pending';
   CREATE INDEX results_failed ON results (turn_id, criterion_id) WHERE passed = 0;
   CREATE INDEX results_unusual ON results (turn_id, criterion_id, reason, status) WHERE ${IS_UNUSUAL};

   CREATE TABLE rollups (width INTEGER NOT NULL, bucket INTEGER NOT NULL, criterion_id INTEGER NOT NULL,
     source_id INTEGER NOT NULL, reason TEXT NOT NULL, passed INTEGER NOT NULL, failed INTEGER NOT NULL,
     errored INTEGER NOT NULL, skipped INTEGER NOT NULL, weight REAL NOT NULL, weight_squared REAL NOT NULL,
     weighted_passes REAL NOT NULL, weighted_score REAL NOT NULL, tokens REAL NOT NULL, lag_ms REAL NOT NULL,
     PRIMARY KEY (width, bucket, criterion_id, source_id, reason)) WITHOUT ROWID;

   CREATE TABLE open_conversations (turn_id INTEGER NOT NULL, eval_name TEXT NOT NULL,
     PRIMARY KEY (turn_id, eval_name)) WITHOUT ROWID;
   CREATE TABLE outbox (first_turn_id INTEGER NOT NULL, results TEXT NOT NULL);
   CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;`,
];

const FILE = 'results.db';

export const hasResults = (dataDir: string): boolean => existsSync(join(dataDir, FILE));

export function openResultsDatabase(dataDir: string, readOnly: boolean = false): DatabaseSync {
  return openDatabase(join(dataDir, FILE), { migrations, readOnly });
}

/** 48 bits of a trace id, since an index of those is a third of the size. Both ends count, as either may be a clock. */
export function traceKey(traceId: string): number {
  const part = (start: number): number => Number.parseInt(traceId.slice(start, start + 6), 16) || 0;
  return (part(0) ^ part(20)) * 2 ** 24 + (part(10) ^ part(26));
}
