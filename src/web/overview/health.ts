import type { Overview } from '../../api/dashboard-shapes.ts';
import type { Status } from '../../api/status.ts';
import { h, type Child } from '../dom.ts';
import { SOURCE_KEYS } from '../filters.ts';
import * as format from '../format.ts';
import { href, pick, type Query } from '../page.ts';
import { badge, facts, link, notice, panel, statusBadge, table, tile } from '../parts.ts';
import { reasonText } from '../reasons.ts';

const LOW_COVERAGE = 0.95;
const LIMITS: Record<string, string> = {
  turns_per_hour: 'Turns this hour',
  tokens_per_day: 'Tokens today',
  usd_per_day: 'Spend today',
};

const turnsOf = (query: Query, more: Query): string =>
  href(['turns'], { ...pick(query, ['eval', ...SOURCE_KEYS]), ...more });

function spentOf({ name, spent, limit }: { name: string; spent: number; limit: number }): string {
  return [spent, limit].map(name === 'usd_per_day' ? (usd) => `$${usd.toFixed(2)}` : format.compact).join(' of ');
}

/** What needs someone's hand, each with the fix. */
export function notices({ missing_content }: Overview, status: Status | undefined): Child {
  const content = missing_content.map(({ service_name, detail, last_at }) => {
    const turns = link(
      href(['turns'], { service_name, status: 'skipped', reason: 'content_missing' }),
      'See the turns',
    );
    return notice(
      'warn',
      `${service_name} has sent turns without content.`,
      detail,
      ' ',
      turns,
      `, last ${format.ago(last_at)}.`,
    );
  });
  const unmatched = (status?.evals ?? []).map(({ name, unmatched: seen }) => {
    if (!seen) return null;
    const names = `Services seen: ${seen.service_names.join(', ')}. Agents seen: ${seen.agent_names.join(', ')}.`;
    return notice(
      'warn',
      `The eval ${name} has matched no turn.`,
      `The first was left out because ${seen.why}. ${names}`,
    );
  });
  const problems = (status?.problems ?? []).map(({ kind, subject, message }) => {
    if (kind === 'budget') return notice('warn', 'Not every turn is judged.', message);
    return notice(
      'bad',
      kind === 'judge' ? 'The judge is failing.' : `The exporter ${subject.replace('exporters.', '')} is failing.`,
      message,
    );
  });
  return h('div.notices', {}, problems, content, unmatched);
}

function backlogTile(status: Status | undefined): Child {
  if (!status) return tile('Export backlog', format.NONE, 'shown by a running sidecar');
  const { exporters } = status;
  if (exporters.length === 0) return tile('Export backlog', format.NONE, 'no exporter is configured');
  const oldest = Math.min(...exporters.map(({ oldest_at }) => oldest_at ?? Infinity));
  return tile(
    'Export backlog',
    format.bytes(Math.max(...exporters.map(({ backlog_bytes }) => backlog_bytes))),
    oldest === Infinity ? 'everything is delivered' : `oldest from ${format.ago(oldest)}`,
    exporters.some(({ last_error }) => last_error) ? 'bad' : 'plain',
  );
}

export function tiles({ totals, evals }: Overview, status: Status | undefined, query: Query): Child {
  const evaluators = evals.flatMap((each) => each.evaluators);
  const timed = evaluators.filter(({ lag_ms }) => lag_ms !== null);
  const lags = timed.map(({ lag_ms }) => lag_ms!);
  const slowest = timed[lags.indexOf(Math.max(...lags))];
  const tokens = evaluators.reduce((sum, evaluator) => sum + evaluator.tokens, 0);
  const daily = status?.judge?.budget.findLast(({ name }) => name.endsWith('_per_day'));
  const spent = daily && `today ${spentOf(daily)}`;
  const counted = (amount: number, state: string): Child =>
    amount === 0 ? `none ${state}` : link(turnsOf(query, { status: state }), `${format.compact(amount)} ${state}`);
  return h(
    'dl.tiles',
    {},
    tile('Scores', format.compact(totals.passed + totals.failed), counted(totals.failed, 'failed')),
    tile(
      'Coverage',
      format.percent(totals.coverage),
      counted(totals.errored, 'errored'),
      (totals.coverage ?? 1) < LOW_COVERAGE ? 'warn' : 'plain',
    ),
    tile('Time to score', slowest ? format.duration(slowest.lag_ms!) : format.NONE, 'mean of the slowest evaluator'),
    tile('Judge tokens', format.compact(tokens), spent ?? (tokens === 0 ? 'no judge was called' : 'in this range')),
    backlogTile(status),
  );
}

export function unscoredPanel({ unscored }: Overview, query: Query): Child {
  const rows = unscored.map(({ status, reason, count }) => [
    [link(turnsOf(query, { status, reason }), reasonText(reason)), ' ', h('code.muted', {}, reason)],
    statusBadge(status),
    format.count(count),
  ]);
  const body =
    rows.length > 0
      ? table(['Reason.main', 'Outcome', 'Results.number'], rows)
      : h('p.muted', {}, 'Every result has a score.');
  return panel('Results without a score', body);
}

export function sidecarPanel(status: Status | undefined): Child {
  if (!status) {
    const where = [
      h('code', {}, 'turnmark ui'),
      ' shows what is stored in the data folder. Backlog, budget and waiting work are on the dashboard of a running ',
      h('code', {}, 'turnmark serve'),
      '.',
    ];
    return panel('Sidecar', h('p.muted', {}, where));
  }
  const { scoring, judge, exporters } = status;
  const waited = scoring.oldest_pending_at === null ? '' : `, the oldest from ${format.ago(scoring.oldest_pending_at)}`;
  const budget = (judge?.budget ?? []).map(({ name, limit, spent }): [string, Child] => {
    const bar = h('progress', { max: limit || 1, value: spent, 'aria-label': LIMITS[name] });
    return [LIMITS[name] ?? name, h('span.budget', {}, bar, spentOf({ name, spent, limit }))];
  });
  const deliveries = exporters.map(({ name, backlog_bytes, last_delivered_at, last_error }): [string, Child] => [
    name,
    [
      last_error ? badge('bad', 'Failing') : badge('good', 'OK'),
      ` ${format.bytes(backlog_bytes)} waiting, `,
      last_delivered_at === null ? 'nothing delivered yet' : `last delivery ${format.ago(last_delivered_at)}`,
    ],
  ]);
  return panel(
    'Sidecar',
    facts([
      [
        'Received',
        `${format.plural(status.received_items, 'record')} in ${format.duration(Date.now() - status.started_at)}`,
      ],
      ['Not yet read', scoring.backlog_bytes > 0 && format.bytes(scoring.backlog_bytes)],
      ['Being scored', format.plural(scoring.pending_turns, 'turn') + waited],
      ['Open conversations', scoring.open_conversations > 0 && format.count(scoring.open_conversations)],
      ['Judge', judge ? judge.model : 'None in use'],
      ...budget,
      ...deliveries,
    ]),
  );
}
