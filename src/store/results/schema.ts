import { hash } from 'node:crypto';
import type { Turn } from '../../model/turn.ts';
import { INSIGHT_TABLES } from '../analysis/migration.ts';
import type { Schema } from '../database/database.ts';
import { perEngine, raw, type Sql } from '../database/sql.ts';

/** Reasons that a healthy sidecar gives all day. Leaving them out of `results_unusual` keeps that index nearly free. */
export const USUAL_REASONS = ['not_applicable', 'no_context', 'over_budget', 'undecided'];

/** A query must hold this very term for the index to be used. */
export const IS_UNUSUAL = `reason NOT IN ('${USUAL_REASONS.join("', '")}')`;

const FIRST = `CREATE TABLE sources (id INTEGER PRIMARY KEY, service_name TEXT NOT NULL, agent_name TEXT NOT NULL,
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
   CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;`;

// This migration rewrites no stored text, so that it needs little time and space. That is why `turn_texts.position`
// remains, always 0, and why older turns have no `turn_key`.
const SHARED = `
  ALTER TABLE turns ADD COLUMN turn_key INTEGER;
  ALTER TABLE turns ADD COLUMN has_text INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE turns ADD COLUMN user_hash TEXT;
  ALTER TABLE turns ADD COLUMN response_id TEXT;
  ALTER TABLE turns ADD COLUMN dimensions TEXT;
  ALTER TABLE turns ADD COLUMN upstream_probability REAL;
  ALTER TABLE turns ADD COLUMN capture_advice TEXT;
  UPDATE turns SET has_text = 1 WHERE id IN (SELECT turn_id FROM turn_texts);
  DROP INDEX turns_by_trace;
  CREATE UNIQUE INDEX turns_by_trace ON turns (trace_key, turn_key);
  CREATE INDEX turns_by_time ON turns (received_at);
  CREATE INDEX turns_with_text_by_time ON turns (received_at) WHERE has_text = 1;
  CREATE INDEX turns_by_conversation ON turns (conversation_id) WHERE conversation_id IS NOT NULL;
  CREATE INDEX turns_by_user ON turns (user_hash) WHERE user_hash IS NOT NULL;
  CREATE INDEX turns_by_response ON turns (response_id) WHERE response_id IS NOT NULL;
  CREATE INDEX turns_without_content ON turns (id) WHERE capture_advice IS NOT NULL;

  CREATE TABLE messages (id INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, content TEXT NOT NULL);
  CREATE TABLE turn_messages (turn_id INTEGER NOT NULL, message_id INTEGER NOT NULL,
    PRIMARY KEY (turn_id, message_id)) WITHOUT ROWID;
  CREATE INDEX turn_messages_by_message ON turn_messages (message_id);

  ALTER TABLE results ADD COLUMN owner TEXT;
  ALTER TABLE results ADD COLUMN sampling TEXT;
  ALTER TABLE rollups ADD COLUMN weight_squared_passes REAL NOT NULL DEFAULT 0;
  UPDATE rollups SET weight_squared_passes = weight_squared * weighted_passes / weight WHERE weight > 0;

  CREATE TABLE dimension_rollups (width INTEGER NOT NULL, bucket INTEGER NOT NULL, dimension TEXT NOT NULL,
    value TEXT NOT NULL, criterion_id INTEGER NOT NULL, reason TEXT NOT NULL, passed INTEGER NOT NULL,
    failed INTEGER NOT NULL, errored INTEGER NOT NULL, skipped INTEGER NOT NULL, weight REAL NOT NULL,
    weight_squared REAL NOT NULL, weight_squared_passes REAL NOT NULL, weighted_passes REAL NOT NULL,
    weighted_score REAL NOT NULL, tokens REAL NOT NULL, lag_ms REAL NOT NULL,
    PRIMARY KEY (width, bucket, dimension, value, criterion_id, reason)) WITHOUT ROWID;
  CREATE TABLE regained_texts (turn_id INTEGER PRIMARY KEY);

  ALTER TABLE open_conversations ADD COLUMN check_at INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX open_conversations_by_time ON open_conversations (eval_name, check_at);

  ALTER TABLE outbox RENAME TO first_outbox;
  CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT, first_turn_id INTEGER NOT NULL,
    results TEXT NOT NULL);
  INSERT INTO outbox (first_turn_id, results) SELECT first_turn_id, results FROM first_outbox;
  DROP TABLE first_outbox;

  CREATE TABLE sidecars (id TEXT PRIMARY KEY, expires_at INTEGER NOT NULL, scored_until INTEGER NOT NULL,
    report TEXT NOT NULL);
  CREATE TABLE deletions (seq INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, subject_id TEXT,
    time INTEGER NOT NULL);
  CREATE INDEX deletions_by_key ON deletions (key);
  CREATE TABLE totals (text_bytes INTEGER NOT NULL, score_rows INTEGER NOT NULL, last_turn_id INTEGER NOT NULL);
  INSERT INTO totals VALUES ((SELECT coalesce(sum(octet_length(turn)), 0) FROM turn_texts),
    (SELECT count(*) FROM turns) + (SELECT count(*) FROM results), (SELECT coalesce(max(id), 0) FROM turns));`;

/**
 * Live turns and their results. Text is in `turn_texts`, `messages`, and the `detail` and `details` of `results`; the
 * rest outlives it. Turn ids rise as turns are stored, and are never used again.
 */
export const RESULTS: Schema = { name: 'results', migrations: [FIRST, SHARED, INSIGHT_TABLES] };

/** SQLite keeps no statistics here, so a query that must stay on a small partial index says so. */
export const indexedBy = (index: string): Sql => perEngine({ sqlite: raw(`INDEXED BY ${index}`) });

/**
 * A 48-bit key for a trace id, whose index is a third of the size. It mixes both ends, because either may be a
 * timestamp.
 */
export function traceKey(traceId: string): number {
  const part = (start: number): number => Number.parseInt(traceId.slice(start, start + 6), 16) || 0;
  return (part(0) ^ part(20)) * 2 ** 24 + (part(10) ^ part(26));
}

/** Longer ids are cut to this where they are indexed, since PostgreSQL refuses an index entry of over 2,700 bytes. */
const LONGEST_ID = 512;

/** A conversation or response id as the columns of `turns` hold it. Long ones stay apart by a hash. */
export function storedId(id: string): string {
  return id.length <= LONGEST_ID ? id : `${id.slice(0, LONGEST_ID - 32)}${hash('sha256', id).slice(0, 32)}`;
}

/**
 * A user's id is often an e-mail address, so it expires with the turn's text. This hash stays, to find the user's
 * scores.
 */
export const userHash = (id: string): string => hash('sha256', `user ${id}`, 'base64url').slice(0, 22);

/**
 * With `traceKey`, what makes a turn the same one on a replay or another replica. Each eval has a conversation of its
 * own, since two evals may select different turns of it.
 */
export function turnKey(turn: Pick<Turn, 'traceId' | 'answerSpanId' | 'level'>, evalName: string = ''): number {
  const identity = `${turn.traceId} ${turn.answerSpanId} ${turn.level} ${turn.level === 'conversation' ? evalName : ''}`;
  return Number.parseInt(hash('sha256', identity).slice(0, 12), 16);
}
