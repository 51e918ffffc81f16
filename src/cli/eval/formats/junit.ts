import type { ItemStatus, Run, RunItem } from '../../../api/evals-shapes.ts';
import { describeCoverage, poorlyCovered } from '../../../api/run-coverage.ts';
import { formatScore } from '../../../model/format.ts';
import { oneLine } from '../../layout.ts';
import { causesOf, exchangeOf } from '../text.ts';

const ELEMENTS = { failed: 'failure', errored: 'error', skipped: 'skipped' };
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** XML cannot hold most control characters at all, even as references. */
function escape(text: string): string {
  return text
    .toWellFormed()
    .replaceAll(/(?![\t\n\r])[\p{Cc}\ufffe\uffff]/gu, '\ufffd')
    .replaceAll(/[&<>"]/g, (character) => ENTITIES[character]!);
}

function testCase(suite: string, item: RunItem): string {
  const { query, response } = exchangeOf(item);
  const opening = `    <testcase classname="${suite}" name="${escape(`row ${item.id}: ${oneLine(query, 100)}`)}"`;
  if (item.status === 'passed') return `${opening}/>\n`;
  const results = causesOf(item);
  const reasons = results.map(({ name, score, reason }) => `${name} ${formatScore(score)}: ${reason}`);
  const answer = item.conversation
    ? response.split(/\n(?=\d+\. (?:User|Agent): )/).map((message) => oneLine(message, 2000))
    : [`Response: ${oneLine(response, 2000)}`];
  const body = escape([...reasons, '', `Query: ${oneLine(query, 2000)}`, ...answer].join('\n'));
  const message = escape(`${results.map(({ name }) => name).join(', ')} ${item.status}`);
  const element = ELEMENTS[item.status];
  return `${opening}>\n      <${element} message="${message}">${body}</${element}>\n    </testcase>\n`;
}

/** Extra tests for an unfinished run or low coverage. Without them, CI shows green however little was scored. */
function gapsOf(run: Run, minCoverage: number | undefined): [name: string, message: string][] {
  const { status, progress, result_counts: counts } = run;
  const gaps = poorlyCovered(run, minCoverage)
    // Errored rows are already failing tests, so only skips need an extra one.
    .filter(({ skipped, inapplicable }) => skipped > inapplicable)
    .map((figures): [string, string] => [`coverage of ${figures.testing_criteria}`, describeCoverage(figures)]);
  if (status !== 'completed') {
    gaps.push([
      'the run completed',
      `It is ${status}, with ${progress.done} of ${progress.total ?? 'its'} rows scored.`,
    ]);
  } else if (counts.passed + counts.failed + counts.errored + gaps.length === 0) {
    gaps.push(['some row was scored', ['No row was scored.', ...run.notes].join(' ')]);
  }
  return gaps;
}

/** A test for each row. `statuses` are those that `items` was narrowed to. */
export async function* junitReport(
  run: Run,
  items: AsyncIterable<RunItem>,
  { statuses, minCoverage }: { statuses?: string[] | undefined; minCoverage?: number } = {},
): AsyncGenerator<string> {
  const count = (status: ItemStatus): number =>
    !statuses || statuses.includes(status) ? run.result_counts[status] : 0;
  const gaps = gapsOf(run, minCoverage);
  const errors = count('errored') + gaps.length;
  const tests = count('passed') + count('failed') + count('skipped') + errors;
  const name = escape(run.eval_name);
  const totals = `name="${name}" tests="${tests}" failures="${count('failed')}" errors="${errors}"`;
  yield `<?xml version="1.0" encoding="UTF-8"?>\n<testsuites ${totals}>\n`;
  yield `  <testsuite ${totals} skipped="${count('skipped')}" timestamp="${run.created_at.slice(0, 19)}">\n`;
  for await (const item of items) if (!statuses || statuses.includes(item.status)) yield testCase(name, item);
  for (const [title, message] of gaps) {
    yield `    <testcase classname="${name}" name="${escape(title)}">\n      <error message="${escape(message)}"/>\n    </testcase>\n`;
  }
  yield '  </testsuite>\n</testsuites>\n';
}
