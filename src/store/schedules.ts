import type { EvalDefinition } from '../config/sections/eval.ts';
import type { Database, Queries, Schema } from './database/database.ts';
import { sql, type Sql } from './database/sql.ts';
import type { Store } from './store.ts';

export const SCHEDULES: Schema = {
  name: 'schedules',
  migrations: [
    'CREATE TABLE entries (kind TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, name))',
    'ALTER TABLE entries RENAME TO schedule_entries',
  ],
};

/** What the API has changed: the evals that it created, and the names of those that are switched off. */
export interface ScheduleSettings {
  definitions: Map<string, EvalDefinition>;
  disabled: Set<string>;
}

/**
 * A schedule's progress by scope. The scope is '' where every sidecar reads the same turns. Sidecars that share a store
 * and have a log each go through their own, under the id of their data folder.
 */
export type ProgressByScope<Progress> = Map<string, Progress>;

type Entry = { kind: string; name: string; value: string };

const PROGRESS = 'progress';
const IS_PROGRESS = sql`kind LIKE 'progress%'`;

export const progressKind = (scope: string): string => (scope === '' ? PROGRESS : `${PROGRESS}:${scope}`);

function set(kind: string, name: string, value: unknown): Sql {
  return sql`INSERT INTO schedule_entries VALUES (${kind}, ${name}, ${JSON.stringify(value)})
    ON CONFLICT (kind, name) DO UPDATE SET value = excluded.value`;
}

function select(queries: Queries, where: Sql): Promise<Entry[]> {
  return queries.all(sql`SELECT kind, name, value FROM schedule_entries WHERE ${where} ORDER BY name`);
}

function byScope<Progress>(entries: Entry[]): ProgressByScope<Progress> {
  return new Map(entries.map(({ kind, value }) => [kind.slice(PROGRESS.length + 1), JSON.parse(value)]));
}

/** Disabling drops every sidecar's open window, so the time until the schedule is enabled again is never scored. */
function switchTo(name: string, isEnabled: boolean): Sql[] {
  if (isEnabled) return [sql`DELETE FROM schedule_entries WHERE kind = 'disabled' AND name = ${name}`];
  return [set('disabled', name, true), sql`DELETE FROM schedule_entries WHERE ${IS_PROGRESS} AND name = ${name}`];
}

/** The part of the store that holds schedules. On SQLite its file is created at the first write. */
export class ScheduleStore {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  async settings(): Promise<ScheduleSettings> {
    const { definition = [], disabled = [] } = Object.groupBy(
      await this.#read(sql`NOT ${IS_PROGRESS}`),
      ({ kind }) => kind,
    );
    return {
      definitions: new Map(definition.map(({ name, value }) => [name, JSON.parse(value)])),
      disabled: new Set(disabled.map(({ name }) => name)),
    };
  }

  /** Without `isEnabled`, its switch stays as it was. */
  async put(definition: EvalDefinition, isEnabled: boolean | undefined): Promise<void> {
    const { name } = definition;
    const statements = [
      set('definition', name, definition),
      ...(isEnabled === undefined ? [] : switchTo(name, isEnabled)),
    ];
    await this.#database.transaction((tx) => tx.batch(statements));
  }

  async setEnabled(name: string, isEnabled: boolean): Promise<void> {
    await this.#database.transaction((tx) => tx.batch(switchTo(name, isEnabled)));
  }

  async delete(name: string): Promise<void> {
    await this.#database.transaction((tx) => tx.run(sql`DELETE FROM schedule_entries WHERE name = ${name}`));
  }

  /** By the schedule's name. */
  async progress<Progress>(): Promise<Map<string, ProgressByScope<Progress>>> {
    const byName = Map.groupBy(await this.#read(IS_PROGRESS), ({ name }) => name);
    return new Map(byName.entries().map(([name, entries]) => [name, byScope(entries)]));
  }

  /** Stores what `change` sets in and deletes from a schedule's progress. No other process changes it in between. */
  changeProgress<Progress>(
    name: string,
    change: (progress: ProgressByScope<Progress>) => void,
  ): Promise<ProgressByScope<Progress>> {
    return this.#database.transaction(async (tx) => {
      const before = byScope<Progress>(await select(tx, sql`${IS_PROGRESS} AND name = ${name}`));
      const after = new Map(before);
      change(after);
      const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
        (scope) => before.get(scope) !== after.get(scope),
      );
      await tx.batch(
        changed.map((scope) =>
          after.has(scope)
            ? set(progressKind(scope), name, after.get(scope))
            : sql`DELETE FROM schedule_entries WHERE kind = ${progressKind(scope)} AND name = ${name}`,
        ),
      );
      return after;
    });
  }

  get #database(): Database {
    return this.#store.database(SCHEDULES);
  }

  async #read(where: Sql): Promise<Entry[]> {
    return this.#store.has(SCHEDULES) ? select(this.#database, where) : [];
  }
}
