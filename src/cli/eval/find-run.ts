import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { itemStatus, jsonObject, type Run, type RunItem } from '../../api/evals-shapes.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import { isObject, tryParseJson } from '../../model/json.ts';
import type { ComparedRun } from '../../runs/compare.ts';
import { readDataset } from '../../runs/dataset-file.ts';
import { rowStatus } from '../../runs/run.ts';
import { everyItem } from './paging.ts';
import { isPath } from './publish.ts';
import type { Session } from './session.ts';

export type RunSession<Options = object> = Session<{ eval?: string } & Options>;

/** The eval that was named, or the only one that is declared. Undefined where none is declared. */
export function chosenEval({ options, project }: RunSession): string | undefined {
  if (options.eval !== undefined || project.candidates.length < 2) return options.eval ?? project.candidates[0];
  throw new UserError('usage', `Several evals are declared. Name one with --eval: ${project.candidates.join(', ')}.`);
}

/** The run of this id, or else the chosen eval's latest. */
export async function findRun(session: RunSession, id: string | undefined): Promise<Run> {
  if (id !== undefined) return session.service.getRun({ run: id });
  const name = chosenEval(session);
  const [latest] = (await session.service.listRuns({ eval: name, limit: 1 })).items;
  if (latest) return latest;
  throw new UserError(
    'not_found',
    `There are no runs${name ? ` of "${name}"` : ''}.`,
    '`turnmark eval run start` starts one.',
  );
}

export function itemsOf({ service }: Session, { id }: Run, status?: string): AsyncIterable<RunItem> {
  return everyItem((paging) => service.listRunItems({ run: id, status, ...paging }));
}

export function storedRun(session: Session, run: Run): ComparedRun {
  return { label: run.id, run, items: itemsOf(session, run) };
}

/** What a comparison reads of an item. azd's exports have a verdict and no status. */
const exportedItem = z
  .object({
    id: z.coerce.string(),
    datasource_item: jsonObject,
    status: z.string().optional(),
    results: z.array(
      z.object({
        name: z.string(),
        status: itemStatus.optional().catch(undefined),
        score: z.number().nullish(),
        passed: z.boolean().nullish(),
      }),
    ),
  })
  .transform((item) => {
    const results = item.results.map(({ name, status, score = null, passed }) => {
      return { name, score, status: status ?? (passed == null ? 'errored' : passed ? 'passed' : 'failed') };
    });
    return { ...item, results, status: rowStatus(results.map(({ status }) => status)) } as RunItem;
  });

async function readExport(file: string): Promise<unknown> {
  if (/\.jsonl$/i.test(file)) return Array.fromAsync(readDataset(file), ({ row }) => row);
  try {
    return tryParseJson(new TextDecoder().decode(readFileSync(file)));
  } catch (error) {
    throw new UserError('not_found', `Cannot read ${file}: ${messageOf(error)}`);
  }
}

async function exportedRun(file: string): Promise<ComparedRun> {
  const value = await readExport(file);
  const { run, items } = isObject(value) ? value : { run: undefined, items: value };
  const parsed = z.array(exportedItem).min(1).safeParse(items);
  if (parsed.success) return { label: file, run: isObject(run) ? (run as Run) : undefined, items: parsed.data };
  const fix = 'Write it with `turnmark eval run output export --output-file baseline.json`.';
  throw new UserError('invalid_request', `${file} does not hold the rows of a run.`, fix);
}

/** A run's id or an exported file. `previous` is the eval's last completed run, before `candidate` if there is one. */
export async function findCompared(session: RunSession, reference: string, candidate?: Run): Promise<ComparedRun> {
  if (isPath(reference)) return exportedRun(reference);
  if (reference !== 'previous') return storedRun(session, await findRun(session, reference));
  const name = candidate?.eval_name ?? chosenEval(session);
  for await (const run of everyItem((paging) => session.service.listRuns({ eval: name, ...paging }))) {
    const isEarlier = !candidate || run.created_at < candidate.created_at;
    if (isEarlier && run.status === 'completed') return storedRun(session, run);
  }
  throw new UserError('not_found', 'There is no earlier completed run to compare with.');
}
