import type { Finding, Findings, Topics } from '../api/insights-shapes.ts';
import { insightRoutes } from '../api/insights.ts';
import { localService } from '../api/local.ts';
import { remoteService } from '../api/remote.ts';
import type { Service } from '../api/route.ts';
import { loadCommandConfig, type Config } from '../config/load.ts';
import { duration } from '../config/scalars.ts';
import { describeWhere, formatTime, inQuotes, summaryOf, type Quote } from '../insights/findings/wording.ts';
import { UserError } from '../model/errors.ts';
import { formatCount, formatPercent } from '../model/format.ts';
import { reasonFix, reasonText } from '../model/reasons.ts';
import { ENOUGH_COVERAGE } from '../model/stats.ts';
import { createInsightHandlers } from '../server/insights/handlers.ts';
import { openStore, storeFiles } from '../store/store.ts';
import { connectionTo } from './connection.ts';
import { oneLine } from './layout.ts';
import { literal, markdownTable } from './markdown.ts';
import { print, printJson, printNote, type GlobalOptions } from './output.ts';
import { formatTable } from './table.ts';

export interface ReportOptions extends GlobalOptions {
  since: string;
  eval?: string;
  evaluator?: string;
  format: 'text' | 'markdown';
  endpoint?: string;
}

type Report = Findings & Pick<Topics, 'topics'>;

interface Style {
  quote: Quote;
  /** Quotes a name for a table cell. */
  cell: Quote;
  heading(text: string): string;
  table(head: string[], rows: string[][]): string;
}

const STYLES: Record<ReportOptions['format'], Style> = {
  text: { quote: inQuotes, cell: (text) => text, heading: (text) => text.toUpperCase(), table: formatTable },
  markdown: { quote: literal, cell: literal, heading: (text) => `### ${text}`, table: markdownTable },
};

const TOPICS_SHOWN = 10;
const CATCH_UP_MS = 30_000;

function examplesText(examples: string[], cell: Quote): string {
  return `Examples: ${examples
    .slice(0, 3)
    .map((id) => cell(id))
    .join(', ')}`;
}

function findingText(finding: Finding, index: number, { quote, cell }: Style): string {
  const { where, same_as: same, failed, scored, interval, examples } = finding;
  const lines = [
    `${formatCount(failed)} of ${formatCount(scored)} scored turns failed in ${cell(finding.eval)}; the rate is likely between ${formatPercent(interval.low)} and ${formatPercent(interval.high)}.`,
    ...where.flatMap(({ dimension, label }) =>
      dimension === 'document' && label ? `The document begins ${quote(oneLine(label, 120))}.` : [],
    ),
    ...same.map((other) => `Nearly the same turns: ${describeWhere(other, quote)}.`),
    examplesText(examples, cell),
  ];
  const number = `${index + 1}. `;
  return [number + summaryOf(finding, quote), ...lines.map((line) => `${' '.repeat(number.length)}- ${line}`)].join(
    '\n',
  );
}

/** An empty list of findings is good news only if there was something to search. */
function withoutFindings({ evaluators }: Report): string {
  if (evaluators.every(({ scored }) => scored === 0)) return 'No turn was scored in this time, so nothing is known.';
  if (evaluators.every(({ failed }) => failed === 0))
    return 'No scored turn failed. Coverage, below, says how much was not looked at.';
  return evaluators.some(({ searched }) => searched)
    ? 'No topic, tool, document, version or time stands out: chance explains where the failures fell.'
    : 'There are too few failures, or too few passes, to tell where failures concentrate.';
}

/** An evaluator that fails everywhere has no finding, since no group differs from the rest, and may matter most. */
function otherFailures({ evaluators, findings }: Report, { cell }: Style): string[] {
  return evaluators
    .filter(
      (one) =>
        one.failed > 0 && !findings.some((found) => found.eval === one.eval && found.evaluator === one.evaluator),
    )
    .toSorted((a, b) => b.rate! - a.rate!)
    .map(
      (one) =>
        `- ${cell(one.evaluator)} fails ${formatPercent(one.rate)} of all the turns that it scored in ${cell(one.eval)} (${formatCount(one.failed)} of ${formatCount(one.scored)}).` +
        (one.examples.length > 0 ? ` ${examplesText(one.examples, cell)}` : ''),
    );
}

function coverageGaps({ evaluators }: Report, { cell }: Style): string[] {
  return evaluators
    .filter(({ coverage }) => (coverage ?? 1) < ENOUGH_COVERAGE)
    .map(({ eval: evalName, evaluator, unscored }) => {
      const reasons = unscored.map(({ reason, count, example }) =>
        `${reasonText(reason)} (${formatCount(count)}). ${example ? `The newest: ${cell(example)}` : (reasonFix(reason) ?? '')}`.trim(),
      );
      return `- ${cell(evaluator)} in ${cell(evalName)}: ${reasons.join(' ')}`;
    });
}

function write(report: Report, style: Style): string {
  const { from, to, findings, evaluators, topics, estimated, unindexed } = report;
  const { cell } = style;
  const list = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [style.heading(title), lines.join('\n')] : [];
  const shown = topics.filter(({ trend }, index) => trend !== null || index < TOPICS_SHOWN);
  const scores = style.table(
    ['Eval', 'Evaluator', 'Failure rate', 'Period before', 'Failed', 'Scored', 'Coverage'],
    evaluators.map((one) => [
      cell(one.eval),
      cell(one.evaluator),
      ...[one.rate, one.previous_rate].map(formatPercent),
      ...[one.failed, one.scored].map(formatCount),
      formatPercent(one.coverage),
    ]),
  );
  const subjects = style.table(
    ['Topic', 'Turns', 'Share', 'Failure rate', 'Trend'],
    shown.map((one) => [
      cell(one.name),
      formatCount(one.turns),
      formatPercent(one.share),
      formatPercent(one.failure_rate),
      one.trend ?? '',
    ]),
  );
  return [
    style.heading('Findings'),
    `From ${formatTime(from)} to ${formatTime(Math.min(to, Date.now()))}.`,
    ...(findings.length === 0
      ? [withoutFindings(report)]
      : findings.map((one, index) => findingText(one, index, style))),
    ...(estimated && findings.length > 0 ? ['The counts in these findings are estimated from a sample.'] : []),
    ...(unindexed > 0
      ? [`${formatCount(unindexed)} turns are not indexed yet, so their topics, tools and documents were not searched.`]
      : []),
    ...list('Failures without a finding', otherFailures(report, style)),
    ...(evaluators.length > 0 ? [style.heading('Evaluators'), scores] : []),
    ...list('Turns without a score', coverageGaps(report, style)),
    ...(shown.length > 0 ? [style.heading('Topics'), subjects] : []),
  ].join('\n\n');
}

async function read(service: Service<typeof insightRoutes>, options: ReportOptions, from: number): Promise<Report> {
  const findings = await service.getFindings({ from, eval: options.eval, evaluator: options.evaluator });
  return { ...findings, topics: (await service.listTopics({ from })).topics };
}

async function readStore(config: Config, options: ReportOptions, from: number): Promise<Report> {
  if (!config.store && storeFiles(config.data_dir).length === 0) {
    const fix = 'Run this in the folder where `turnmark serve` runs, or give --config or --endpoint.';
    printNote(`There is no Turnmark data in ${config.data_dir}. ${fix}`);
  }
  await using store = await openStore(config);
  using handlers = createInsightHandlers(config, store);
  // Whatever stays unindexed is counted in the report.
  await handlers.catchUp(CATCH_UP_MS).catch(() => {});
  return await read(localService(insightRoutes, handlers), options, from);
}

export async function report(options: ReportOptions): Promise<void> {
  const since = duration.safeParse(options.since);
  if (!since.data)
    throw new UserError('usage', `--since takes a duration such as 30m, 24h or 7d, not "${options.since}".`);
  const from = Date.now() - since.data;
  const config = loadCommandConfig(options.config);
  const found = await (options.endpoint === undefined
    ? readStore(config, options, from)
    : read(remoteService(insightRoutes, connectionTo(options.endpoint, '--endpoint', config)), options, from));
  if (options.output === 'json') printJson(found);
  else print(write(found, STYLES[options.format]));
}
