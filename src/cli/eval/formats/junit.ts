import type { ItemStatus, Run, RunItem } from '../../../api/evals-shapes.ts';
import { formatScore } from '../../../model/format.ts';
import { oneLine } from '../../layout.ts';
import { exchangeOf } from '../text.ts';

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
  const results = item.results.filter(({ status }) => status === item.status);
  const reasons = results.map(({ name, score, reason }) => `${name} ${formatScore(score)}: ${reason}`);
  const body = escape(
    [...reasons, '', `Query: ${oneLine(query, 2000)}`, `Response: ${oneLine(response, 2000)}`].join('\n'),
  );
  const message = escape(`${results.map(({ name }) => name).join(', ')} ${item.status}`);
  const element = ELEMENTS[item.status];
  return `${opening}>\n      <${element} message="${message}">${body}</${element}>\n    </testcase>\n`;
}

/** A test for each row. `statuses` are those that `items` was narrowed to. */
export async function* junitReport(
  run: Run,
  items: AsyncIterable<RunItem>,
  statuses?: string[],
): AsyncGenerator<string> {
  const count = (status: ItemStatus): number =>
    !statuses || statuses.includes(status) ? run.result_counts[status] : 0;
  const tests = count('passed') + count('failed') + count('errored') + count('skipped');
  const name = escape(run.eval_name);
  const totals = `name="${name}" tests="${tests}" failures="${count('failed')}" errors="${count('errored')}"`;
  yield `<?xml version="1.0" encoding="UTF-8"?>\n<testsuites ${totals}>\n`;
  yield `  <testsuite ${totals} skipped="${count('skipped')}" timestamp="${run.created_at.slice(0, 19)}">\n`;
  for await (const item of items) yield testCase(name, item);
  yield '  </testsuite>\n</testsuites>\n';
}
