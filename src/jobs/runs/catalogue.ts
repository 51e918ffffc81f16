import type { PublishRequest } from '../../api/evals.ts';
import type { Published } from '../../api/evals-shapes.ts';
import { definedEvaluator } from '../../evaluate/custom/definition-file.ts';
import { UserError } from '../../model/errors.ts';
import type { JsonObject } from '../../model/json.ts';
import { extendFingerprint, fingerprintOf } from '../../store/runs/fingerprint.ts';
import type { NewAsset } from '../../store/runs/assets.ts';
import type { Content } from '../../store/runs/contents.ts';
import type { RunStore, RunTables } from '../../store/runs/store.ts';

/** Identifies the live turn that a row was made from. Undefined for any other row. */
export function originOf({ source_trace_id, source_span_id, source_level = 'turn' }: JsonObject): string | undefined {
  return source_trace_id === undefined ? undefined : JSON.stringify([source_trace_id, source_span_id, source_level]);
}

export async function originsIn(tx: RunTables, content: Content | undefined): Promise<Set<string | undefined>> {
  if (!content?.columns.includes('source_trace_id')) return new Set();
  return new Set(await Array.fromAsync(tx.contents.rows(content.id), ({ json }) => originOf(JSON.parse(json))));
}

export async function publishRows(
  tx: RunTables,
  dataset: Pick<NewAsset, 'name' | 'version' | 'tags' | 'added_rows'>,
  content: number,
): Promise<Published> {
  const { fingerprint, size, columns } = await tx.contents.sealed(content);
  return tx.assets.publish('datasets', { ...dataset, fingerprint, row_count: size, columns }, content);
}

/**
 * Finds the live turns that were added to a dataset but are not yet in its file. If the file has one added turn, it was
 * saved after that, so any earlier turn that it lacks was removed on purpose.
 */
async function addedSince(tx: RunTables, name: string, file: Content): Promise<JsonObject[]> {
  const [latest] = await tx.assets.versions('datasets', name);
  if (!latest?.asset.added_rows) return [];
  const rows = tx.contents.rows(latest.content!, latest.asset.row_count! - latest.asset.added_rows);
  const added = await Array.fromAsync(rows, ({ json }): JsonObject => JSON.parse(json));
  const inFile = await originsIn(tx, file);
  return added.slice(added.findLastIndex((row) => inFile.has(originOf(row))) + 1).filter(({ deleted }) => !deleted);
}

/** Registers a file's rows, followed by the live turns that were added meanwhile, so that editing it loses none. */
export function publishUpload(
  store: RunStore,
  { upload_id, keep_added, ...dataset }: PublishRequest,
): Promise<Published> {
  return store.transaction(async (tx) => {
    const file = await tx.contents.sealed(upload_id);
    if (file.holds !== 'rows' || file.size === 0) {
      throw new UserError('invalid_dataset', `The dataset "${dataset.name}" has no rows.`);
    }
    const added = keep_added && dataset.version === undefined ? await addedSince(tx, dataset.name, file) : [];
    if (added.length === 0) return publishRows(tx, dataset, upload_id);
    const fingerprint = added.reduce((sum, row) => extendFingerprint(sum, JSON.stringify(row)), file.fingerprint);
    let joined = await tx.contents.find(fingerprint);
    if (joined === undefined) {
      joined = await tx.contents.create('rows', file);
      await tx.contents.append(joined, added, { seal: true });
    }
    return publishRows(tx, { ...dataset, added_rows: added.length }, joined);
  });
}

/** Only a rubric or a prompt gets past the check, so nothing that is registered can name code or a file. */
export function publishDefinition(store: RunStore, name: string, definition: JsonObject): Promise<Published> {
  definedEvaluator({ name, definition, directory: '' });
  const next = { name, definition, fingerprint: fingerprintOf(definition) };
  return store.transaction((tx) => tx.assets.publish('evaluators', next, null));
}
