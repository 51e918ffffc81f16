import type { Schema } from '../database/database.ts';

const VERSION_1 = `
  CREATE TABLE contents (id INTEGER PRIMARY KEY AUTOINCREMENT, holds TEXT NOT NULL, fingerprint TEXT NOT NULL,
    size INTEGER NOT NULL, columns TEXT NOT NULL, is_sealed INTEGER NOT NULL, created_at INTEGER NOT NULL,
    expired_rows INTEGER NOT NULL);
  CREATE INDEX turns_with_text ON contents (id) WHERE holds = 'turns' AND expired_rows < size;
  CREATE INDEX contents_by_fingerprint ON contents (fingerprint);
  CREATE TABLE content_rows (content INTEGER NOT NULL REFERENCES contents ON DELETE CASCADE,
    position INTEGER NOT NULL, is_erased INTEGER NOT NULL, json TEXT NOT NULL, PRIMARY KEY (content, position));
  CREATE TABLE assets (seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, version TEXT NOT NULL,
    content INTEGER REFERENCES contents, is_from_turns INTEGER NOT NULL, json TEXT NOT NULL,
    UNIQUE (kind, name, version));
  CREATE INDEX assets_by_content ON assets (content);
  CREATE TABLE last_versions (kind TEXT NOT NULL, name TEXT NOT NULL, version INTEGER NOT NULL, PRIMARY KEY (kind, name));
  CREATE TABLE evals (seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL,
    created_at INTEGER NOT NULL, definition TEXT NOT NULL);
  CREATE TABLE tasks (seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL,
    eval_id TEXT REFERENCES evals (id) ON DELETE CASCADE,
    content INTEGER REFERENCES contents, status TEXT NOT NULL, owner TEXT, heartbeat_at INTEGER NOT NULL,
    created_at INTEGER NOT NULL, finished_at INTEGER, error TEXT, progress TEXT NOT NULL, plan TEXT NOT NULL);
  CREATE INDEX tasks_by_eval ON tasks (eval_id);
  CREATE INDEX tasks_by_content ON tasks (content);
  CREATE TABLE items (task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE, position INTEGER NOT NULL,
    status TEXT NOT NULL, marks TEXT NOT NULL, outcomes TEXT NOT NULL, sample TEXT, PRIMARY KEY (task, position));`;

const NAMES = `
  ALTER TABLE tasks RENAME TO jobs;
  ALTER TABLE jobs ADD COLUMN window_key TEXT;
  ALTER TABLE items RENAME COLUMN task TO job;
  ALTER TABLE items RENAME COLUMN marks TO score_vector;
  ALTER TABLE items ADD COLUMN is_blank INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE items ADD COLUMN has_error INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE assets ADD COLUMN added_rows INTEGER NOT NULL DEFAULT 0;`;

/**
 * Version 1 did not tell "does not apply" from "could not look", so score vectors and totals are counted again from
 * the outcomes. No verdict changes. Only SQLite ever held data of that version.
 */
const RECOUNT = `
  UPDATE jobs SET window_key = plan ->> '$.metadata.firing' WHERE kind = 'run';
  UPDATE assets SET added_rows = max(0, (json ->> 'row_count') - coalesce((
      SELECT file.json ->> 'row_count' FROM assets AS file
      WHERE file.kind = assets.kind AND file.name = assets.name AND file.seq < assets.seq AND NOT file.is_from_turns
      ORDER BY file.seq DESC LIMIT 1), 0))
    WHERE is_from_turns;
  UPDATE items SET has_error = instr(score_vector ->> 3, 'e') > 0,
    score_vector = json_set(score_vector, '$[2]', 0, '$[3]', (
      SELECT group_concat(iif(value ->> 'reason' = 'not_applicable', 'n', substr(score_vector ->> 3, key + 1, 1)), '' ORDER BY key)
      FROM json_each(outcomes)));
  CREATE TEMP TABLE unscored AS
    SELECT job, key AS evaluator, value ->> 'status' AS status, coalesce(value ->> 'reason', value ->> 'cause') AS code,
      count(*) AS count, min(position), value ->> 'detail' AS example
    FROM items, json_each(outcomes) WHERE value ->> 'status' != 'scored' GROUP BY 1, 2, 3, 4;
  CREATE INDEX temp.unscored_by_job ON unscored (job, evaluator);
  UPDATE jobs SET progress = json_set(json_remove(progress, '$.rows', '$.tallies', '$.unscored'), '$.totals', json_object(
    'rows', json_set(progress -> 'rows', '$.inapplicable',
      (SELECT count(*) FROM items WHERE job = seq AND trim(score_vector ->> 3, 'n') = '')),
    'blankAnswers', 0,
    'partlyScored', (SELECT count(*) FROM items WHERE job = seq AND items.status = 'passed' AND instr(score_vector ->> 3, 's')),
    'evaluators', json((
      SELECT json_group_array(json_object(
        'tally', json_set(tally.value, '$.inapplicable',
          (SELECT coalesce(sum(count), 0) FROM unscored WHERE job = seq AND evaluator = tally.key AND code = 'not_applicable')),
        'unscored', json((
          SELECT json_group_array(json_object('status', unscored.status, 'code', code, 'count', count, 'example', example))
          FROM unscored WHERE job = seq AND evaluator = tally.key))))
      FROM json_each(progress, '$.tallies') AS tally))))
    WHERE kind = 'run';
  DROP TABLE unscored;`;

const INBOXES = `
  CREATE TABLE inboxes (id TEXT PRIMARY KEY, renewed_at INTEGER NOT NULL);
  CREATE TABLE deliveries (inbox TEXT NOT NULL REFERENCES inboxes ON DELETE CASCADE, signal TEXT NOT NULL,
    bytes BLOB NOT NULL);`;

/** Datasets, evaluators, evals, runs and generation jobs. */
export const RUNS: Schema = {
  name: 'runs',
  migrations: [
    VERSION_1,
    NAMES,
    { sqlite: RECOUNT, postgres: '' },
    'ALTER TABLE assets DROP COLUMN is_from_turns',
    INBOXES,
  ],
};
