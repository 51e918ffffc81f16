import { extname } from 'node:path';
import type { RunItem } from '../../api/evals-shapes.ts';
import { BLANK_ANSWER } from '../../api/run-coverage.ts';
import { isActive } from '../../api/task-status.ts';
import { asText } from '../../evaluate/template.ts';
import { UserError } from '../../model/errors.ts';
import { formatScore } from '../../model/format.ts';
import type { JsonObject } from '../../model/json.ts';
import { turnFromRow } from '../../model/row.ts';
import { formatFields, oneLine } from '../layout.ts';
import { printNote } from '../output.ts';
import { compareFound, findCompared, findRun, itemsOf, storedRun, type RunSession } from './find-run.ts';
import { jsonArray, jsonLines, runWithItems } from './formats/json.ts';
import { junitReport } from './formats/junit.ts';
import { markdownSummary } from './formats/markdown.ts';
import { minCoverageOf } from './gating.ts';
import { fetchPage, reportPage, type PagingOptions } from './paging.ts';
import { causesOf, exchangeOf } from './text.ts';
import { writeOutput } from './write-output.ts';

type Format = 'csv' | 'json' | 'jsonl' | 'junit' | 'markdown';

interface OutputOptions extends PagingOptions {
  run?: string;
  failedOnly?: boolean;
  status?: string[];
  outputFile?: string;
  format?: Format;
  baseline?: string;
  minCoverage?: string;
}

const FORMATS: Record<string, Format> = { '.csv': 'csv', '.jsonl': 'jsonl', '.xml': 'junit', '.md': 'markdown' };

const statusOf = ({ failedOnly, status }: OutputOptions): string | undefined =>
  failedOnly ? ['failed', ...(status ?? [])].join() : status?.join();
const formatOf = ({ format, outputFile = '' }: OutputOptions): Format =>
  format ?? FORMATS[extname(outputFile).toLowerCase()] ?? 'json';

function describeResult({ name, status, score }: RunItem['results'][0]): string {
  return score === null ? `${name} ${status}` : `${name} ${formatScore(score)} ${status}`;
}

async function* firstOf<Item>(items: AsyncIterable<Item>, limit: number = Infinity): AsyncGenerator<Item> {
  for await (const item of items) {
    yield item;
    if (--limit === 0) return;
  }
}

export async function listItems(session: RunSession<OutputOptions>, id: string | undefined): Promise<void> {
  const { service, options } = session;
  const run = await findRun(session, id ?? options.run);
  const status = statusOf(options);
  if ((options.outputFile ?? options.format) !== undefined) {
    const items = firstOf(itemsOf(session, run, status), options.limit);
    const format = formatOf(options);
    if (format === 'junit' || format === 'markdown')
      throw new UserError('usage', `\`run output export\` writes ${format}.`);
    const file = options.outputFile ?? '-';
    // Excel reads a file as UTF-8 only if it starts with a byte-order mark.
    const csv = format === 'csv' && (await import('./formats/csv.ts')).itemsCsv(run, items, { bom: file !== '-' });
    const text = csv || (format === 'jsonl' ? jsonLines(items) : jsonArray(items));
    return writeOutput(session, file, text, { format, overwrite: true, about: { run_id: run.id } });
  }
  const page = await fetchPage(options, (paging) => service.listRunItems({ run: run.id, status, ...paging }));
  reportPage(session, page, `${status ? `${status.replaceAll(',', ' or ')} ` : ''}rows in ${run.id}`, {
    ROW: (item) => item.id,
    STATUS: (item) => item.status,
    SCORES: (item) =>
      oneLine(
        causesOf(item)
          .map(({ name, score }) => `${name} ${formatScore(score)}`)
          .join(', '),
        40,
      ),
    QUERY: (item) => oneLine(exchangeOf(item).query, 40),
    REASON: (item) => (item.status === 'passed' ? '' : oneLine(causesOf(item)[0]?.reason ?? '', 70)),
  });
}

function formatResults(results: RunItem['results']): string[] {
  return results.map((result) => `${describeResult(result)}\n  ${result.reason}`);
}

/** What a turn holds beside its query and its response. */
function evidenceOf({ reply, tool_calls, context, error }: JsonObject): Record<string, string> {
  const tools = turnFromRow({ tool_calls }).toolCalls.map(({ name, failed }) => name + (failed ? ' (failed)' : ''));
  return {
    'Caller got': asText(reply),
    Tools: tools.join(', '),
    Context: oneLine(asText(context), 200),
    'Target said': asText(error),
  };
}

function formatConversation({ turns, results }: NonNullable<RunItem['conversation']>): string[] {
  const parts = turns.map(({ status, row, results: own }, index) => {
    const fields = formatFields({
      Turn: `${index + 1}${status ? `: ${status}` : ''}`,
      Trace: asText(row.trace_id),
      User: asText(row.query),
      Agent: asText(row.response),
      'Ground truth': asText(row.ground_truth),
      ...evidenceOf(row),
    });
    return [fields, ...formatResults(own)].join('\n');
  });
  return results.length === 0 ? parts : [...parts, ['The whole conversation', ...formatResults(results)].join('\n')];
}

export async function showItem(session: RunSession<OutputOptions>, itemId: string): Promise<void> {
  const run = await findRun(session, session.options.run);
  const item = await session.service.getRunItem({ run: run.id, item: itemId });
  session.report(item, () => {
    const { datasource_item: row, sample = {}, conversation } = item;
    const Row = `${item.id} of ${run.id}: ${item.status}${item.blank_answer ? `. ${BLANK_ANSWER}` : ''}`;
    if (conversation) {
      const heading = formatFields({ Row, Scenario: asText(row.test_case_description) });
      return [heading, ...formatConversation(conversation)].join('\n\n');
    }
    const { query, response } = exchangeOf(item);
    const fields = formatFields({
      Row,
      Trace: asText(sample.trace_id ?? row.trace_id),
      Query: query,
      Response: response,
      'Ground truth': asText(row.ground_truth),
      ...evidenceOf(sample),
    });
    return [fields, ...formatResults(item.results)].join('\n\n');
  });
}

export async function exportRun(session: RunSession<OutputOptions>, id: string | undefined): Promise<void> {
  const { options } = session;
  // With no flags at all, azd has written the totals as CSV.
  const format = (options.format ?? options.outputFile) === undefined && !session.isJson ? 'csv' : formatOf(options);
  if (options.baseline !== undefined && format !== 'markdown')
    throw new UserError('usage', '--baseline needs --format markdown.');
  const run = await findRun(session, id ?? options.run);
  if (isActive(run)) printNote(`${run.id} has not finished, so this holds only its rows so far.`);
  const items = itemsOf(session, run, statusOf(options));
  const minCoverage = minCoverageOf(options.minCoverage);
  const baseline = options.baseline === undefined ? undefined : await findCompared(session, options.baseline, run);
  const comparison = baseline && (await compareFound(session, baseline, storedRun(session, run)));
  const writers = {
    csv: async () => [(await import('./formats/csv.ts')).totalsCsv(run)],
    json: () => runWithItems({ ...run, report_url: session.linkTo(run.id) }, items),
    jsonl: () => jsonLines(items),
    junit: () => junitReport(run, items, { statuses: statusOf(options)?.split(','), minCoverage }),
    markdown: async () => [await markdownSummary(run, itemsOf(session, run, 'failed'), comparison, minCoverage)],
  };
  const about = { run_id: run.id };
  await writeOutput(session, options.outputFile ?? '-', await writers[format](), {
    format,
    overwrite: options.force,
    about,
  });
}
