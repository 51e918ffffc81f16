import Table from 'cli-table3';
import { formatPercent } from '../model/format.ts';
import type { Summary } from '../model/stats.ts';
import { printable } from './output.ts';

const BORDERS =
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid';
const chars = { ...Object.fromEntries(BORDERS.split(' ').map((name) => [name, ''])), middle: '  ' };

export function formatTable(head: string[], rows: (string | number)[][]): string {
  const table = new Table({ head, chars, style: { head: [], border: [], 'padding-left': 0, 'padding-right': 0 } });
  for (const row of rows) table.push(row.map((cell) => printable(String(cell))));
  return table.toString().replaceAll(/ +$/gm, '');
}

/** One row per evaluator: the pass rate with its interval, the mean, and the counts behind them. */
export function formatSummaries(summaries: [name: string, summary: Omit<Summary, 'inapplicable'>][]): string {
  return formatTable(
    ['EVALUATOR', 'PASS RATE', '95% INTERVAL', 'MEAN', 'PASSED', 'FAILED', 'ERRORED', 'SKIPPED'],
    summaries.map(([name, { passRate, interval, mean, passed, failed, errored, skipped }]) => [
      name,
      formatPercent(passRate),
      interval ? `${formatPercent(interval.low)} to ${formatPercent(interval.high)}` : '-',
      mean?.toFixed(2) ?? '-',
      passed,
      failed,
      errored,
      skipped,
    ]),
  );
}
