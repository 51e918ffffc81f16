import { loadCommandConfig } from '../config/load.ts';
import type { JsonObject } from '../model/json.ts';
import { LabelStore } from '../store/labels.ts';
import { openStore } from '../store/store.ts';
import { print, printJson, printNote, type GlobalOptions } from './output.ts';

export async function exportLabels(options: GlobalOptions): Promise<void> {
  const config = loadCommandConfig(options.config);
  await using store = await openStore(config);
  const labels = new LabelStore(store);
  const rows: JsonObject[] = [];
  for (let page, after = 0; (page = await labels.rows({ after, limit: 200 })).length > 0; after = page.at(-1)!.id) {
    rows.push(...page.flatMap((turn) => turn.rows));
  }
  if (options.output === 'json') printJson(rows);
  else for (const row of rows) print(JSON.stringify(row));
  const where = store.isShared ? 'the store' : config.data_dir;
  if (rows.length === 0) printNote(`There are no labels in ${where}. Mark verdicts on a turn in the dashboard.`);
}
