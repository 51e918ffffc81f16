import type { PublishRequest } from '../../api/evals.ts';
import type { Published } from '../../api/evals-shapes.ts';
import { definedEvaluator } from '../../evaluate/custom/definition-file.ts';
import { UserError } from '../../model/errors.ts';
import type { JsonObject } from '../../model/json.ts';
import { extendFingerprint, fingerprintOf } from './fingerprint.ts';
import type { NewAsset } from './store/assets.ts';
import type { Content } from './store/contents.ts';
import type { RunStore } from './store/store.ts';

/** Tells the live turn that a row was made from. Undefined for any other row. */
export function originOf({ source_trace_id, source_span_id, source_level = 'turn' }: JsonObject): string | undefined {
  return source_trace_id === undefined ? undefined : JSON.stringify([source_trace_id, source_span_id, source_level]);
}

export function originsIn(store: RunStore, content: Content | undefined): Set<string | undefined> {
  if (!content?.columns.includes('source_trace_id')) return new Set();
  return new Set(store.contents.rows(content.id).map(({ json }) => originOf(JSON.parse(json))));
}

/** To be called within a transaction. */
export function publishRows(
  store: RunStore,
  dataset: Pick<NewAsset, 'name' | 'version' | 'tags' | 'added_rows'>,
  content: number,
): Published {
  const { fingerprint, size, columns } = store.contents.sealed(content);
  return store.assets.publish('datasets', { ...dataset, fingerprint, row_count: size, columns }, content);
}

/**
 * The live turns that were added to a dataset and have not reached its file. A file that has one of them was saved
 * after it was added, so any earlier one that it lacks was taken out on purpose.
 */
function addedSince(store: RunStore, name: string, file: Content): JsonObject[] {
  const [latest] = store.assets.versions('datasets', name);
  if (!latest?.asset.added_rows) return [];
  const { row_count, added_rows } = latest.asset;
  const added = [...store.contents.rows(latest.content!, row_count! - added_rows)].map(({ json }) => JSON.parse(json));
  const inFile = originsIn(store, file);
  return added.slice(added.findLastIndex((row) => inFile.has(originOf(row))) + 1).filter(({ deleted }) => !deleted);
}

/** Registers a file's rows, followed by the live turns that were added meanwhile, so that editing it loses none. */
export function publishUpload(store: RunStore, { upload_id, keep_added, ...dataset }: PublishRequest): Published {
  return store.atomically(() => {
    const file = store.contents.sealed(upload_id);
    if (file.holds !== 'rows' || file.size === 0) {
      throw new UserError('invalid_dataset', `The dataset "${dataset.name}" has no rows.`);
    }
    const added = keep_added && dataset.version === undefined ? addedSince(store, dataset.name, file) : [];
    if (added.length === 0) return publishRows(store, dataset, upload_id);
    const fingerprint = added.reduce((sum, row) => extendFingerprint(sum, JSON.stringify(row)), file.fingerprint);
    let joined = store.contents.find(fingerprint);
    if (joined === undefined) {
      joined = store.contents.create('rows', file);
      store.contents.append(joined, added, { seal: true });
    }
    return publishRows(store, { ...dataset, added_rows: added.length }, joined);
  });
}

/** Only a rubric or a prompt gets past the check, so nothing that is registered can name code or a file. */
export function publishDefinition(store: RunStore, name: string, definition: JsonObject): Published {
  definedEvaluator({ name, definition, directory: '' });
  const next = { name, definition, fingerprint: fingerprintOf(definition) };
  return store.atomically(() => store.assets.publish('evaluators', next, null));
}
