import type { Asset, AssetKind, Published } from '../../api/evals-shapes.ts';
import { didYouMean } from '../../config/issues.ts';
import { UserError } from '../../model/errors.ts';
import type { Queries } from '../database/database.ts';
import { insertRows, sql, type Sql } from '../database/sql.ts';

export interface StoredAsset {
  asset: Asset;
  /** A dataset's rows. */
  content: number | null;
}

export type NewAsset = Omit<Asset, 'version' | 'created_at'> & { version?: string | undefined; created_at?: string };

const NOUNS = { datasets: 'dataset', evaluators: 'evaluator' };

/** The immutable versions of datasets and custom evaluators. */
export class Assets {
  readonly #queries: Queries;

  constructor(queries: Queries) {
    this.#queries = queries;
  }

  /** Newest first. */
  versions(kind: AssetKind, name: string): Promise<StoredAsset[]> {
    return this.#select(sql`kind = ${kind} AND name = ${name} ORDER BY seq DESC`);
  }

  async latestOfEach(kind: AssetKind): Promise<Asset[]> {
    const latest = sql`seq IN (SELECT max(seq) FROM assets WHERE kind = ${kind} GROUP BY name) ORDER BY name`;
    return (await this.#select(latest)).map(({ asset }) => asset);
  }

  /** `version`, or else the latest. */
  async get(kind: AssetKind, name: string, version?: string): Promise<StoredAsset> {
    const versions = await this.versions(kind, name);
    const found = versions.find(({ asset }) => version === undefined || asset.version === version);
    if (found) return found;
    if (versions.length > 0) {
      const problem = `The ${NOUNS[kind]} "${name}" has no version ${version}.`;
      throw new UserError('not_found', `${problem} The latest is ${versions[0]!.asset.version}.`);
    }
    const others = (await this.latestOfEach(kind)).map((other) => other.name);
    throw new UserError(
      'not_found',
      `No ${NOUNS[kind]} named "${name}" is registered.${didYouMean(name, others)}`,
      `Declare its file under \`${kind}\` in the evals file, or run \`turnmark eval ${NOUNS[kind]} create\`.`,
    );
  }

  /** To be called within a transaction. */
  async publish(kind: AssetKind, { added_rows, ...next }: NewAsset, content: number | null): Promise<Published> {
    const { name } = next;
    const versions = await this.versions(kind, name);
    const rival = versions.find(({ asset }) => (next.version ?? asset.version) === asset.version)?.asset;
    if (rival?.fingerprint === next.fingerprint) {
      // Its file may have caught up with the turns that were added.
      await this.#queries.run(sql`UPDATE assets SET added_rows = ${added_rows ?? 0}
        WHERE kind = ${kind} AND name = ${name} AND version = ${rival.version}`);
      return { ...rival, added_rows, changed: false, latest_version: versions[0]!.asset.version };
    }
    if (rival && next.version !== undefined) {
      throw new UserError(
        'conflict',
        `Version ${next.version} of the ${NOUNS[kind]} "${name}" holds other content, and versions never change.`,
        'Raise the version, or leave it out.',
      );
    }
    const version = await this.#takeVersion(kind, next);
    const asset: Asset = { ...next, version, created_at: next.created_at ?? new Date().toISOString() };
    const row = { kind, name, version, content, added_rows: added_rows ?? 0, json: JSON.stringify(asset) };
    await this.#queries.run(insertRows('assets', [row]));
    return { ...asset, added_rows, changed: true, latest_version: version };
  }

  async delete(kind: AssetKind, name: string, version?: string): Promise<number> {
    await this.get(kind, name, version);
    return this.#queries.run(
      sql`DELETE FROM assets WHERE kind = ${kind} AND name = ${name} AND version = coalesce(${version}, version)`,
    );
  }

  /** A deleted version's number is not given out again, since old runs name it. */
  async #takeVersion(kind: AssetKind, { name, version }: NewAsset): Promise<string> {
    const select = sql`SELECT version FROM last_versions WHERE kind = ${kind} AND name = ${name}`;
    const last = (await this.#queries.get<{ version: number }>(select))?.version ?? 0;
    const taken = version ?? String(last + 1);
    const highest = Math.max(last, Number(/^\d{1,15}(?!\d)/.exec(taken)?.[0] ?? 0));
    await this.#queries.run(sql`INSERT INTO last_versions VALUES (${kind}, ${name}, ${highest})
      ON CONFLICT (kind, name) DO UPDATE SET version = excluded.version`);
    return taken;
  }

  async #select(where: Sql): Promise<StoredAsset[]> {
    const rows = await this.#queries.all<{ json: string; content: number | null; added_rows: number }>(
      sql`SELECT json, content, added_rows FROM assets WHERE ${where}`,
    );
    return rows.map(({ json, content, added_rows }) => {
      return { asset: { ...JSON.parse(json), added_rows: added_rows || undefined }, content };
    });
  }
}
