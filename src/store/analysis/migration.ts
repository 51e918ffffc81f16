import type { Migration } from '../database/database.ts';
import { postgresMigration } from '../database/postgres-sql.ts';

const TABLES = `
  CREATE TABLE turn_facts (turn_id INTEGER PRIMARY KEY, weight REAL, topic_id INTEGER, language TEXT,
    facets TEXT NOT NULL, latency_ms REAL, input_tokens REAL, output_tokens REAL, tool_failed INTEGER, refused INTEGER);
  CREATE TABLE index_progress (last_turn_id INTEGER NOT NULL);
  INSERT INTO index_progress VALUES (0);
  CREATE INDEX turn_facts_by_topic ON turn_facts (topic_id, turn_id) WHERE topic_id IS NOT NULL;
  CREATE INDEX turn_facts_tool_failed ON turn_facts (turn_id) WHERE tool_failed = 1;

  CREATE INDEX turns_kept_for_review ON turns (received_at) WHERE has_text = 2;

  ALTER TABLE turns ADD COLUMN sample_rate REAL;
  ALTER TABLE results ADD COLUMN is_judged INTEGER;
  CREATE INDEX results_judged ON results (criterion_id, turn_id) WHERE is_judged = 1;
  UPDATE results SET is_judged = 1 WHERE status = 'scored'
    AND criterion_id IN (SELECT id FROM criteria WHERE criterion NOT LIKE '%"judgeModel":null%');

  CREATE TABLE feedback (id INTEGER PRIMARY KEY AUTOINCREMENT, turn_id INTEGER, trace_id TEXT NOT NULL,
    span_id TEXT NOT NULL, response_id TEXT NOT NULL, name TEXT NOT NULL, value REAL NOT NULL,
    is_boolean INTEGER NOT NULL, is_stated INTEGER NOT NULL, positive INTEGER, comment TEXT, source TEXT NOT NULL,
    time INTEGER NOT NULL, is_unexported INTEGER NOT NULL, UNIQUE (trace_id, response_id, span_id, name));
  CREATE INDEX feedback_by_turn ON feedback (turn_id, positive);
  CREATE INDEX feedback_by_response ON feedback (response_id) WHERE turn_id IS NULL;
  CREATE INDEX feedback_by_value ON feedback (name, value) WHERE is_stated = 0;
  CREATE INDEX feedback_unexported ON feedback (id) WHERE is_unexported = 1;`;

/** The tables behind findings, topics, search and feedback. They lie beside the results, with which they are joined. */
export const INSIGHT_TABLES: Migration = {
  sqlite: `${TABLES}
    CREATE VIRTUAL TABLE turn_search USING fts5(words, content = '', contentless_delete = 1, tokenize = 'ascii');`,
  postgres: `${postgresMigration(TABLES)}
    CREATE TABLE turn_search (rowid BIGINT PRIMARY KEY, words tsvector NOT NULL);
    CREATE INDEX turn_search_by_words ON turn_search USING gin (words);`,
};
