import { appendFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { UserError } from '../../model/errors.ts';
import type { Level } from '../../model/turn.ts';
import { isCsv } from '../../jobs/runs/datasets/read.ts';
import { isJsonDocument } from '../../jobs/runs/datasets/json.ts';
import { everyItem } from './paging.ts';
import { checkUsable, shown } from './project.ts';
import { publishDataset } from './publish.ts';
import type { Session } from './session.ts';

interface AddOptions {
  traceId?: string[];
  level?: Level;
  eval?: string;
  evaluator?: string;
  lookbackHours?: number;
  limit?: number;
  keepRepeats?: boolean;
}

/** Where the evals file declares a file for the dataset, the rows go there too, so that they can be read and edited. */
export async function addToDataset(session: Session<AddOptions>, name: string): Promise<void> {
  const { service, options } = session;
  if (!options.traceId && options.eval === undefined) throw new UserError('usage', 'Give --trace-id or --eval.');
  checkUsable(session.project, 'datasets', name);
  const declared = session.project.datasets.find((entry) => entry.name === name);
  const file = declared?.file;
  const fix = `Add them to another dataset, or switch to the JSONL that \`turnmark eval dataset download ${name}\` writes.`;
  if (file && isCsv(file)) {
    throw new UserError('usage', `${shown(file)} is CSV, and has no columns for a turn's history and tools.`, fix);
  }
  if (declared?.version !== undefined) {
    throw new UserError(
      'conflict',
      `The evals file pins "${name}" to version ${declared.version}, so no run would see the rows.`,
    );
  }
  const text = file && existsSync(file) ? readFileSync(file, 'utf8') : '';
  if (text.trim() && (await isJsonDocument(file!))) {
    throw new UserError('usage', `${shown(file!)} is not JSONL, so rows cannot be appended to it.`, fix);
  }
  if (text.trim()) await publishDataset(service, declared!);
  const { dataset, added, already_present, repeats } = await service.addTurnsToDataset({
    name,
    trace_ids: options.traceId,
    level: options.level,
    eval: options.eval,
    evaluator: options.evaluator,
    lookback_hours: options.lookbackHours,
    limit: options.limit,
    keep_repeats: options.keepRepeats,
  });
  if (file && dataset.added_rows) {
    // Also fetch the rows that were added from the dashboard, so that the file holds the whole version.
    const from = String(dataset.row_count! - dataset.added_rows);
    const rows = await Array.fromAsync(
      everyItem(({ limit, after = from }) => service.listDatasetRows({ name, version: dataset.version, limit, after })),
    );
    mkdirSync(dirname(file), { recursive: true });
    const start = text === '' || text.endsWith('\n') ? '' : '\n';
    appendFileSync(file, start + rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
    await publishDataset(service, declared!);
  }
  session.report({ dataset, added: added.length, already_present, repeats, file: file && shown(file) }, () =>
    [
      `Turns added to ${file ? shown(file) : name}: ${added.length}. Already there: ${already_present}.`,
      ...(repeats > 0 ? [`Left out for repeating a question: ${repeats}. --keep-repeats adds those too.`] : []),
      `${name} is at version ${dataset.version}; rows: ${dataset.row_count}.`,
      ...(added.length > 0
        ? ['Names and street addresses are not masked, so read the rows before you share them.']
        : []),
    ].join('\n'),
  );
}
