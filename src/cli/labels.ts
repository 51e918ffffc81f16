import { loadConfig } from '../config/load.ts';
import { LabelStore } from '../store/labels.ts';
import { print, printJson, printNote, type GlobalOptions } from './output.ts';

export function exportLabels(options: GlobalOptions): void {
  const { data_dir } = loadConfig(options.config);
  using labels = LabelStore.ifPresent(data_dir);
  const rows = Array.from(labels?.rows() ?? [], ({ row }) => row);
  if (options.output === 'json') printJson(rows);
  else for (const row of rows) print(JSON.stringify(row));
  if (rows.length === 0) printNote(`There are no labels in ${data_dir}. Mark verdicts on a turn in the dashboard.`);
}
