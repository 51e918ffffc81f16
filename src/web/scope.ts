// The part of the address that the live views share: a time range, and where the turns came from.
import type { Dimension, RangeName } from '../api/dashboard-shapes.ts';
import { UserError } from '../model/errors.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../model/time.ts';
import { omit, pick, type Query } from './page.ts';

export const SOURCES: Record<Dimension, string> = {
  service_name: 'Service',
  agent_name: 'Agent',
  agent_version: 'Agent version',
  model: 'Model',
};

export const RANGES: Record<RangeName, number> = {
  '15m': 15 * MINUTE_MS,
  '1h': HOUR_MS,
  '24h': DAY_MS,
  '7d': 7 * DAY_MS,
  '30d': 30 * DAY_MS,
  '90d': 90 * DAY_MS,
};

export const SOURCE_KEYS = Object.keys(SOURCES) as Dimension[];
export const TIME_KEYS = ['range', 'from', 'to'];

const FILTER_NAMES = new Map(
  Object.entries({
    ...SOURCES,
    eval: 'Eval',
    evaluator: 'Evaluator',
    reason: 'Reason',
    q: 'Search',
    conversation_id: 'Conversation',
    user: 'User',
    topic: 'Topic',
    tool: 'Tool',
    tool_error: 'Failed tool',
    document: 'Document',
    language: 'Language',
    feedback: 'Feedback',
    from: 'From',
    to: 'Until',
  }),
);

/** A declared dimension goes by its own key. */
export function filterName(key: string): string {
  return FILTER_NAMES.get(key) ?? key;
}

export function valueName(value: string | null): string {
  return value === null ? 'All others' : value || 'Not set';
}

/** Reads milliseconds since the epoch, or ISO 8601. */
export function timeOf(text: string): number {
  const time = /^\d+$/.test(text) ? Number(text) : Date.parse(text);
  if (Number.isNaN(new Date(time).getTime())) throw new UserError('usage', `"${text}" in the address is not a time.`);
  return time;
}

export function periodQuery(from: number | undefined, to?: number): Query {
  const text = (time: number | undefined): string | undefined =>
    time === undefined ? undefined : new Date(time).toISOString().replace('.000Z', 'Z');
  return { range: undefined, from: text(from), to: text(to) };
}

/** The address's time range as two times, of which either may be open. */
export function periodOf({ range = '', from, to }: Query): { from: number | undefined; to: number | undefined } {
  const end = to === undefined ? undefined : timeOf(to);
  if (from !== undefined) return { from: timeOf(from), to: end };
  return { from: Object.hasOwn(RANGES, range) ? (end ?? Date.now()) - RANGES[range as RangeName] : undefined, to: end };
}

/** The scope as the API takes it. */
export function scopeOf(query: Query): object {
  const { from, to } = periodOf({ ...query, range: undefined });
  return {
    ...pick(query, [...SOURCE_KEYS, ...(from === undefined ? ['range'] : [])]),
    from,
    to,
    dimensions: dimensionsOf(query),
  };
}

/** The filters on declared dimensions: every key that is not one of the page's own. */
export function dimensionsOf(query: Query): Record<string, string> {
  return omit(query, [
    ...FILTER_NAMES.keys(),
    'range',
    'split',
    'chart',
    'sort',
    'after',
    'status',
    'disputed',
    'trace_id',
    'limit',
  ]) as Record<string, string>;
}

/** The keys of the address that hold for every live view. */
export function scopeIn(query: Query): Query {
  return { ...pick(query, [...TIME_KEYS, ...SOURCE_KEYS]), ...dimensionsOf(query) };
}

/** The filters of the turn list that hold exactly the turns behind figures that start at `from`. */
export function turnsIn(query: Query, from: number): Query {
  return { ...pick(query, SOURCE_KEYS), ...dimensionsOf(query), ...periodQuery(from, periodOf(query).to) };
}
