import { z } from 'zod';
import { itemStatus, jsonObject, type Run, type RunItem } from '../../api/evals-shapes.ts';
import { UserError } from '../../model/errors.ts';
import { jsonFault } from '../../model/json-faults.ts';
import { isObject, tryParseJson } from '../../model/json.ts';
import type { ComparedRun } from '../../jobs/runs/compare.ts';
import { readDataset } from '../../jobs/runs/datasets/read.ts';
import { readLines } from '../../jobs/runs/datasets/lines.ts';
import { addRow, emptyTotals, totalsView } from '../../jobs/runs/totals.ts';
import { outcomeOfView } from '../../jobs/runs/views.ts';

/** What a comparison reads of an item. azd's exports have a verdict and no status. */
const exportedItem = z.object({
  id: z.coerce.string(),
  blank_answer: z.literal(true).optional().catch(undefined),
  datasource_item: jsonObject,
  results: z.array(
    z.object({
      name: z.string(),
      status: itemStatus.optional().catch(undefined),
      score: z.number().nullish(),
      passed: z.boolean().nullish(),
      code: z.string().optional().catch(undefined),
      reason: z.string().optional().catch(undefined),
    }),
  ),
});

/** Keeps only an item's verdicts and identity, which saves memory: answers and documents are most of an export. */
function comparedItem(value: unknown): RunItem | undefined {
  const item = exportedItem.safeParse(value).data;
  if (!item) return undefined;
  const { id, query, messages, conversation, trace_id } = item.datasource_item;
  const results = item.results.map(({ name, status, score = null, passed, code, reason }) => {
    const verdict = passed == null ? 'errored' : passed ? 'passed' : 'failed';
    return { name, score, status: status ?? verdict, code, reason: (code && reason) ?? '' };
  });
  const datasource_item: RunItem['datasource_item'] = { id, query, messages, conversation, trace_id };
  return { id: item.id, datasource_item, results, blank_answer: item.blank_answer } as RunItem;
}

/**
 * Reads an export that may be too long for one string. Each item is on its own line, so it is parsed as it streams past
 * and replaced by its index. The small text that remains is parsed at the end.
 */
async function readJson(file: string): Promise<{ run?: unknown; items: (RunItem | undefined)[] }> {
  const read: RunItem[] = [];
  let text = '';
  for await (const [line] of readLines(file, Infinity)) {
    const end = line.lastIndexOf('}') + 1;
    const item = line.startsWith('{"id":') ? comparedItem(tryParseJson(line.slice(0, end))) : undefined;
    text += item ? `${read.push(item) - 1}${line.slice(end)}\n` : `${line}\n`;
  }
  const value = tryParseJson(text);
  if (value === undefined && text.trim()) {
    const { line, problem } = jsonFault(text);
    throw new UserError('invalid_request', `${file} does not hold the rows of a run. Line ${line}: ${problem}`);
  }
  const { run, items } = isObject(value) ? value : { run: undefined, items: value };
  if (!Array.isArray(items)) return { items: [] };
  return { run, items: items.map((item) => (typeof item === 'number' ? read[item] : comparedItem(item))) };
}

/** Version 0.1.0 did not tell skips apart in its totals, so those are counted again from the rows. */
function withCoverage(run: Run, items: RunItem[]): Run {
  const criteria = run.per_testing_criteria_results;
  const isWhole =
    items.length === run.result_counts?.total && items.every(({ results }) => results.length === criteria?.length);
  if (!isWhole) return run;
  const totals = emptyTotals(criteria.length);
  for (const { results } of items) addRow(totals, { outcomes: results.map(outcomeOfView), isBlank: false });
  return { ...run, ...totalsView(totals, criteria) };
}

export async function exportedRun(file: string): Promise<ComparedRun> {
  const { run, items } = /\.jsonl$/i.test(file)
    ? { run: undefined, items: await Array.fromAsync(readDataset(file), ({ row }) => comparedItem(row)) }
    : await readJson(file);
  if (items.length > 0 && items.every((item) => item !== undefined)) {
    if (!isObject(run)) return { label: file, items };
    return { label: file, run: 'partly_scored' in run ? (run as Run) : withCoverage(run as Run, items), items };
  }
  const fix = 'Write it with `turnmark eval run output export --output-file baseline.json`.';
  const unread = items.findIndex((item) => item === undefined);
  const cause =
    unread < 0 ? '' : ` Row ${unread + 1} needs \`datasource_item\`, and \`results\` whose scores are numbers.`;
  throw new UserError('invalid_request', `${file} does not hold the rows of a run.${cause}`, fix);
}
