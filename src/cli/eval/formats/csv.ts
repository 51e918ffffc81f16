import { stringify } from 'csv-stringify/sync';
import type { Run, RunItem } from '../../../api/evals-shapes.ts';
import { asText } from '../../../evaluate/template.ts';
import { exchangeOf } from '../text.ts';

type Cell = string | number | null | undefined;

/** A spreadsheet would run text that starts like a formula. Numbers stay numbers, so a negative score still adds up. */
function line(cells: Cell[]): string {
  const inert = cells.map((cell) =>
    typeof cell === 'string' && /^[\t\r]|^\s*[-=+@＝＋－＠]/.test(cell) ? `'${cell}` : cell,
  );
  // Where the list separator is a semicolon, an unquoted one would start a new cell.
  return stringify([inert], { quoted_match: /[;\t\r]/ });
}

export function totalsCsv(run: Run): string {
  const { id, eval_id, eval_name, status, created_at, result_counts, pass_rate } = run;
  const totals: [string, Cell][] = [
    ...Object.entries({ run_id: id, eval_id, eval_name, status, created_at, ...result_counts, pass_rate }),
    ...run.per_testing_criteria_results.flatMap((entry) =>
      (['pass_rate', 'mean', 'passed', 'failed', 'errored', 'skipped'] as const).map((figure): [string, Cell] => [
        `${entry.testing_criteria}.${figure}`,
        entry[figure],
      ]),
    ),
    // New columns go last, so that existing spreadsheets keep their layout.
    ...Object.entries({ coverage: run.coverage, blank_answers: run.blank_answers }),
    ...run.per_testing_criteria_results.map((entry): [string, Cell] => [
      `${entry.testing_criteria}.coverage`,
      entry.coverage,
    ]),
  ];
  return line(totals.map(([name]) => name)) + line(totals.map(([, value]) => value));
}

export async function* itemsCsv(
  run: Run,
  items: AsyncIterable<RunItem>,
  { bom }: { bom: boolean },
): AsyncGenerator<string> {
  const perResult = run.per_testing_criteria_results.flatMap(({ testing_criteria: name }) =>
    ['score', 'status', 'reason'].map((part) => `${name}.${part}`),
  );
  yield (bom ? '\ufeff' : '') + line(['row', 'id', 'status', 'query', 'response', 'ground_truth', ...perResult]);
  for await (const item of items) {
    const { id, trace_id, ground_truth } = item.datasource_item;
    const { query, response } = exchangeOf(item);
    const results = item.results.flatMap(({ score, status, reason }) => [score, status, reason]);
    yield line([item.id, asText(id ?? trace_id), item.status, query, response, asText(ground_truth), ...results]);
  }
}
