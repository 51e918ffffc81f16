import type { Published } from '../../api/evals-shapes.ts';
import { definedEvaluator } from '../../evaluate/custom/definition-file.ts';
import { UserError } from '../../model/errors.ts';
import type { JsonObject } from '../../model/json.ts';
import { fingerprintOf } from './fingerprint.ts';
import type { NewAsset } from './store/assets.ts';
import type { RunStore } from './store/store.ts';

/** To be called within a transaction. */
export function publishRows(
  store: RunStore,
  dataset: Pick<NewAsset, 'name' | 'version' | 'tags'>,
  content: number,
  { isFromTurns }: { isFromTurns: boolean },
): Published {
  const { holds, fingerprint, size, columns } = store.contents.sealed(content);
  if (holds !== 'rows' || size === 0)
    throw new UserError('invalid_dataset', `The dataset "${dataset.name}" has no rows.`);
  return store.assets.publish(
    'datasets',
    { ...dataset, fingerprint, row_count: size, columns },
    { content, isFromTurns },
  );
}

/** Only a rubric or a prompt gets past the check, so nothing that is registered can name code or a file. */
export function publishDefinition(store: RunStore, name: string, definition: JsonObject): Published {
  definedEvaluator({ name, definition, directory: '' });
  const next = { name, definition, fingerprint: fingerprintOf(definition) };
  return store.atomically(() => store.assets.publish('evaluators', next, { content: null, isFromTurns: false }));
}
