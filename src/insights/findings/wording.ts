import type { Condition, Finding } from '../../api/insights-shapes.ts';
import { formatPercent } from '../../model/format.ts';

/** How a name or value that came from users' telemetry is set off in a sentence. */
export type Quote = (text: string) => string;

export const inQuotes: Quote = (text) => JSON.stringify(text);

export const formatTime = (time: number): string =>
  `${new Date(time).toISOString().slice(0, 16).replace('T', ' ')} UTC`;

/** Quotes an evaluator's or dimension's name only if it has unusual characters. */
const named = (name: string, quote: Quote): string => (/^[a-z][\w.-]*$/i.test(name) ? name : quote(name));

/** A document is named by its id alone, since its text is conversation text. */
function clauseOf({ dimension, value, label }: Condition, quote: Quote): string {
  if (dimension === 'topic') return `the topic is ${quote(label ?? value)}`;
  if (dimension === 'tool') return `the tool ${quote(value)} was called`;
  if (dimension === 'tool_error') return `the tool ${quote(value)} failed`;
  if (dimension === 'document') return `document ${value} was retrieved`;
  return `${named(dimension, quote)} is ${quote(value)}`;
}

export function describeWhere(where: Condition[], quote: Quote): string {
  return where.map((condition) => clauseOf(condition, quote)).join(' and ');
}

function describeTime({ since, until }: Pick<Finding, 'since' | 'until'>): string {
  if (since === null) return `until ${formatTime(until!)}`;
  return until === null ? `since ${formatTime(since)}` : `from ${formatTime(since)} to ${formatTime(until)}`;
}

export function summaryOf(finding: Omit<Finding, 'summary'>, quote: Quote): string {
  const { where, since, until, rate_before: before } = finding;
  const evaluator = named(finding.evaluator, quote);
  const [rate, elsewhere] = [finding.rate, finding.rate_elsewhere].map(formatPercent);
  const share = `That is ${formatPercent(finding.share_of_failures)} of its failures.`;
  if (where.length === 0)
    return `${evaluator} fails ${rate} of turns ${describeTime(finding)}, against ${elsewhere} at other times. ${share}`;
  const main = `${evaluator} fails ${rate} of turns where ${describeWhere(where, quote)}, against ${elsewhere} elsewhere. ${share}`;
  if (since === null && until === null) return main;
  if (before === null) return `${main} Such turns first came at ${formatTime(since!)}.`;
  return `${main} It is worse ${describeTime(finding)}; at other times these turns failed ${formatPercent(before)}.`;
}
