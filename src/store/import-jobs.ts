import type { AssetKind } from '../api/evals-shapes.ts';
import type { Database, Queries } from './database/database.ts';
import { insertRows, sql, type Sql, type SqlValue } from './database/sql.ts';
import { LABELS } from './labels.ts';
import { Assets } from './runs/assets.ts';
import { boundedPage, Contents, pagesOf } from './runs/contents.ts';
import { RUNS } from './runs/schema.ts';
import { progressKind, SCHEDULES } from './schedules.ts';
import type { Store } from './store.ts';

type Row = Record<string, SqlValue>;

/** How many of each were new to the store. */
export interface ImportedJobs {
  runs: number;
  generations: number;
  versions: number;
  schedules: number;
  labels: number;
}

const IF_ABSENT = 'ON CONFLICT DO NOTHING';

async function insertOne(tx: Queries, table: string, row: Row, key: string): Promise<number> {
  return (await tx.get<{ id: number }>(insertRows(table, [row], `RETURNING ${key} AS id`)))!.id;
}

/** Copies the rows that `source` selects, a page at a time, under the new id of what owns them. */
async function copyPages(from: Queries, to: Queries, table: string, source: Sql, owner: Row): Promise<void> {
  const read = (after: number, limit: number): Promise<(Row & { position: number })[]> =>
    boundedPage(from, sql`*`, sql`FROM (${source}) AS source WHERE position > ${after}`, limit);
  for await (const page of pagesOf(read)) {
    const rows = page.map(({ json, ...row }) => ({ ...row, ...owner, ...(table === 'content_rows' && { json }) }));
    await to.run(insertRows(table, rows));
  }
}

class RunImport {
  readonly #from: Database;
  readonly #to: Database;
  /** From the folder's ids of contents to the store's. */
  readonly #contents = new Map<number, number>();
  /** By kind, name and version in the folder: the version in the store, where another folder had taken that one. */
  readonly #versions = new Map<string, string>();

  constructor(from: Database, to: Database) {
    this.#from = from;
    this.#to = to;
  }

  async copyAssets(): Promise<number> {
    let count = 0;
    const stored = await this.#from.all<{ kind: AssetKind; content: number | null; added_rows: number; json: string }>(
      sql`SELECT kind, content, added_rows, json FROM assets ORDER BY seq`,
    );
    for (const { kind, content, added_rows, json } of stored) {
      const asset = { ...JSON.parse(json), added_rows };
      const { name, version, fingerprint, created_at } = asset;
      const known = (await new Assets(this.#to).versions(kind, name)).map((other) => other.asset);
      let same = known.find(
        (other) => other.fingerprint === fingerprint && (other.version === version || other.created_at === created_at),
      );
      if (!same) {
        const rows = await this.#copyContent(content);
        const next = known.some((other) => other.version === version) ? { ...asset, version: undefined } : asset;
        const published = await this.#to.transaction((tx) => new Assets(tx).publish(kind, next, rows));
        if (published.changed) count++;
        same = published;
      }
      this.#versions.set(`${kind} ${name} ${version}`, same.version);
    }
    for (const { kind, name, version } of await this.#from.all<Row>(sql`SELECT * FROM last_versions`)) {
      await this.#to.run(sql`INSERT INTO last_versions VALUES (${kind}, ${name}, ${version}) ON CONFLICT (kind, name)
        DO UPDATE SET version = excluded.version WHERE excluded.version > last_versions.version`);
    }
    return count;
  }

  async copyJobs(): Promise<Pick<ImportedJobs, 'runs' | 'generations'>> {
    const evals = await this.#from.all<Row>(sql`SELECT id, name, created_at, definition FROM evals ORDER BY seq`);
    await this.#to.run(insertRows('evals', evals, IF_ABSENT));
    const counts = { runs: 0, generations: 0 };
    for (const { id } of await this.#from.all<{ id: string }>(sql`SELECT id FROM jobs ORDER BY seq`)) {
      if (await this.#to.get(sql`SELECT 1 FROM jobs WHERE id = ${id}`)) continue;
      const { seq, ...job } = (await this.#from.get<Row>(sql`SELECT * FROM jobs WHERE id = ${id}`))!;
      const content = await this.#copyContent(job.content as number | null);
      const items = sql`SELECT *, outcomes || coalesce(sample, '') AS json FROM items WHERE job = ${seq}`;
      // A job and its items arrive together, so an import that was cut off can be run again.
      const copy = async (tx: Queries): Promise<void> => {
        const row = { ...job, content, plan: this.#renumbered(job.plan as string) };
        await copyPages(this.#from, tx, 'items', items, { job: await insertOne(tx, 'jobs', row, 'seq') });
      };
      await this.#to.transaction(copy, { isConcurrent: true });
      counts[job.kind === 'run' ? 'runs' : 'generations']++;
    }
    return counts;
  }

  #renumbered(json: string): string {
    const plan = JSON.parse(json);
    const { dataset } = plan;
    if (dataset) dataset.version = this.#versions.get(`datasets ${dataset.name} ${dataset.version}`) ?? dataset.version;
    return JSON.stringify(plan);
  }

  async #copyContent(id: number | null): Promise<number | null> {
    if (id === null) return null;
    if (!this.#contents.has(id)) {
      const { id: _id, ...content } = (await this.#from.get<Row>(sql`SELECT * FROM contents WHERE id = ${id}`))!;
      const copy = async (tx: Queries): Promise<number> => {
        // Date the copy today, or it would be swept as an abandoned upload before anything refers to it.
        const copied = await insertOne(tx, 'contents', { ...content, created_at: Date.now() }, 'id');
        await copyPages(this.#from, tx, 'content_rows', sql`SELECT * FROM content_rows WHERE content = ${id}`, {
          content: copied,
        });
        return copied;
      };
      const known =
        content.holds === 'rows' ? await new Contents(this.#to).find(content.fingerprint as string) : undefined;
      this.#contents.set(id, known ?? (await this.#to.transaction(copy, { isConcurrent: true })));
    }
    return this.#contents.get(id)!;
  }
}

async function copySchedules(from: Database, to: Database, folderId: string): Promise<number> {
  const entries = await from.all<{ kind: string; name: string; value: string }>(sql`SELECT * FROM schedule_entries`);
  // A position in this folder's log means nothing to the other sidecars.
  const rows = entries.map((entry) =>
    entry.kind === progressKind('') && JSON.parse(entry.value).stream === 'log'
      ? { ...entry, kind: progressKind(folderId) }
      : entry,
  );
  const added = await to.all<{ kind: string }>(insertRows('schedule_entries', rows, `${IF_ABSENT} RETURNING kind`));
  return added.filter(({ kind }) => kind === 'definition').length;
}

async function copyLabels(from: Database, to: Database): Promise<number> {
  let count = 0;
  for (const { id } of await from.all<{ id: number }>(sql`SELECT id FROM labelled_turns ORDER BY id`)) {
    const turn =
      await from.get<Row>(sql`SELECT trace_id, answer_span_id, level, conversation_id, user_hash, query, "row"
      FROM labelled_turns WHERE id = ${id}`);
    const labels = await from.all<Row>(sql`SELECT result_id, eval_name, name, passed, should_pass, time
      FROM labels WHERE turn_id = ${id} ORDER BY id`);
    count += await to.transaction(async (tx) => {
      const tail = 'ON CONFLICT (trace_id, answer_span_id, level) DO UPDATE SET level = excluded.level RETURNING id';
      const stored = await tx.get<{ id: number }>(insertRows('labelled_turns', [turn!], tail));
      return tx.run(
        insertRows(
          'labels',
          labels.map((label) => ({ ...label, turn_id: stored!.id })),
          IF_ABSENT,
        ),
      );
    });
  }
  return count;
}

/**
 * Copies a data folder's datasets, evaluators, evals, jobs, schedules and labels into another store. What is there
 * already stays, so several folders can be merged, and an import can be repeated.
 */
export async function importJobs(from: Store, to: Store, folderId: string): Promise<ImportedJobs> {
  const counts = { runs: 0, generations: 0, versions: 0, schedules: 0, labels: 0 };
  if (from.has(RUNS)) {
    const runs = new RunImport(from.database(RUNS), to.database(RUNS));
    counts.versions = await runs.copyAssets();
    Object.assign(counts, await runs.copyJobs());
  }
  if (from.has(SCHEDULES))
    counts.schedules = await copySchedules(from.database(SCHEDULES), to.database(SCHEDULES), folderId);
  if (from.has(LABELS)) counts.labels = await copyLabels(from.database(LABELS), to.database(LABELS));
  return counts;
}
