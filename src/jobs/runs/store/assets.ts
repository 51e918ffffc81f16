import type { DatabaseSync } from 'node:sqlite';
import type { Asset, AssetKind, Published } from '../../../api/evals-shapes.ts';
import { didYouMean } from '../../../config/issues.ts';
import { UserError } from '../../../model/errors.ts';
import { query } from '../../../data-folder/database.ts';

export interface StoredAsset {
  asset: Asset;
  /** A dataset's rows. */
  content: number | null;
}

export type NewAsset = Omit<Asset, 'version' | 'created_at'> & { version?: string | undefined };

const NOUNS = { datasets: 'dataset', evaluators: 'evaluator' };

/** The immutable versions of datasets and custom evaluators. */
export class Assets {
  readonly #database: DatabaseSync;

  constructor(database: DatabaseSync) {
    this.#database = database;
  }

  /** Newest first. */
  versions(kind: AssetKind, name: string): StoredAsset[] {
    const sql = 'SELECT json, content, is_from_turns FROM assets WHERE kind = ? AND name = ? ORDER BY seq DESC';
    return query<{ json: string; content: number | null; is_from_turns: number }>(this.#database, sql)
      .all(kind, name)
      .map((row) => ({ asset: JSON.parse(row.json), content: row.content }));
  }

  latestOfEach(kind: AssetKind): Asset[] {
    const sql = 'SELECT json, max(seq) FROM assets WHERE kind = ? GROUP BY name ORDER BY name';
    return query<{ json: string }>(this.#database, sql)
      .all(kind)
      .map(({ json }) => JSON.parse(json));
  }

  /** `version`, or else the latest. */
  get(kind: AssetKind, name: string, version?: string): StoredAsset {
    const versions = this.versions(kind, name);
    const found = versions.find(({ asset }) => version === undefined || asset.version === version);
    if (found) return found;
    if (versions.length > 0) {
      const problem = `The ${NOUNS[kind]} "${name}" has no version ${version}.`;
      throw new UserError('not_found', `${problem} The latest is ${versions[0]!.asset.version}.`);
    }
    const others = this.latestOfEach(kind).map((other) => other.name);
    throw new UserError(
      'not_found',
      `No ${NOUNS[kind]} named "${name}" is registered.${didYouMean(name, others)}`,
      `Declare its file under \`${kind}\` in the evals file, or run \`turnmark eval ${NOUNS[kind]} create\`.`,
    );
  }

  /** To be called within a transaction. */
  publish(kind: AssetKind, next: NewAsset, content: number | null): Published {
    const versions = this.versions(kind, next.name);
    const rivals =
      next.version === undefined
        ? versions.slice(0, 1)
        : versions.filter(({ asset }) => asset.version === next.version);
    const same = rivals.find((stored) => stored.asset.fingerprint === next.fingerprint);
    if (same) {
      // Its file may have caught up with the turns that were added.
      const asset = { ...same.asset, added_rows: next.added_rows };
      this.#database
        .prepare('UPDATE assets SET json = ? WHERE kind = ? AND name = ? AND version = ?')
        .run(JSON.stringify(asset), kind, asset.name, asset.version);
      return { ...asset, changed: false, latest_version: versions[0]!.asset.version };
    }
    if (next.version !== undefined && rivals.length > 0) {
      throw new UserError(
        'conflict',
        `Version ${next.version} of the ${NOUNS[kind]} "${next.name}" holds other content, and versions never change.`,
        'Raise the version, or leave it out.',
      );
    }
    const version = this.#takeVersion(kind, next);
    const asset: Asset = { ...next, version, created_at: new Date().toISOString() };
    this.#database
      .prepare('INSERT INTO assets VALUES (NULL, ?, ?, ?, ?, ?, ?)')
      .run(kind, asset.name, version, content, 0, JSON.stringify(asset));
    return { ...asset, changed: true, latest_version: version };
  }

  /** A deleted version's number is not given out again, since old runs name it. */
  #takeVersion(kind: AssetKind, { name, version }: NewAsset): string {
    const select = this.#database.prepare('SELECT version FROM last_versions WHERE kind = ? AND name = ?');
    const last = Number(select.get(kind, name)?.version ?? 0);
    const taken = version ?? String(last + 1);
    this.#database
      .prepare('REPLACE INTO last_versions VALUES (?, ?, ?)')
      .run(kind, name, Math.max(last, Number(/^\d{1,15}(?!\d)/.exec(taken)?.[0] ?? 0)));
    return taken;
  }

  delete(kind: AssetKind, name: string, version?: string): number {
    this.get(kind, name, version);
    const sql = 'DELETE FROM assets WHERE kind = ? AND name = ? AND version = coalesce(?, version)';
    return Number(this.#database.prepare(sql).run(kind, name, version ?? null).changes);
  }
}
