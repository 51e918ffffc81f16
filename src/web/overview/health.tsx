import type { Overview } from '../../api/dashboard-shapes.ts';
import type { Status } from '../../api/status.ts';
import { reasonFix, reasonText } from '../../model/reasons.ts';
import { DOES_NOT_APPLY } from '../../model/result.ts';
import { dueCount } from '../../model/stats.ts';
import * as format from '../format.ts';
import { href, type Child, type Query } from '../page.ts';
import { Badge, isPoorlyCovered, StatusBadge } from '../parts/figures.tsx';
import { Facts, Notice, Panel, Table, Tile, type Fact } from '../parts/layout.tsx';

const LIMITS: Record<string, string> = {
  turns_per_hour: 'Turns this hour',
  tokens_per_day: 'Tokens today',
  usd_per_day: 'Spend today',
};

interface HealthProps {
  overview: Overview;
  /** Undefined under `turnmark ui`. */
  status: Status | undefined;
  /** The filters of the turn list that hold the overview's turns. */
  turns: Query;
}

interface Limit {
  name: string;
  spent: number;
  limit: number;
  /** The config key of a further judge's or an eval's own budget. */
  of?: string;
}

function spentOf({ name, spent, limit }: Limit): string {
  return [spent, limit].map(name === 'usd_per_day' ? format.dollars : format.compact).join(' of ');
}

/** By live evals, runs and calibration together. */
function spentToday(judges: NonNullable<Status['judge']>['judges']): string {
  const used = judges.filter(({ tokens_today }) => tokens_today > 0);
  const sum = (key: 'tokens_today' | 'usd_today'): number =>
    used.reduce((total, judge) => total + (judge[key] ?? 0), 0);
  const unpriced = used.filter(({ usd_today }) => usd_today === null).length;
  const cost = unpriced === used.length ? '' : `, ${unpriced > 0 ? 'over ' : ''}${format.dollars(sum('usd_today'))}`;
  return `today with runs ${format.compact(sum('tokens_today'))}${cost}`;
}

function problemTitle({ kind, subject }: Status['problems'][0]): string {
  if (kind === 'exporter') return `The exporter ${subject.replace('exporters.', '')} is failing.`;
  if (kind === 'schedule') return `The scheduled eval ${subject.replace('evals.', '')} is failing.`;
  if (kind === 'store') return 'The store is failing.';
  return kind === 'budget' ? 'Not every turn is judged.' : 'The judge is failing.';
}

/** The problems that need someone to act, each with its fix. */
export function Notices({ overview, status }: HealthProps): Child {
  return (
    <div class="notices">
      {status?.problems.map((problem) => (
        <Notice tone={problem.kind === 'budget' ? 'warn' : 'bad'} title={problemTitle(problem)}>
          {problem.message}
        </Notice>
      ))}
      {overview.missing_content.map(({ service_name, detail, last_at }) => (
        <Notice tone="warn" title={`${service_name} has sent turns without content.`}>
          {detail}{' '}
          <a href={href(['turns'], { service_name, status: 'skipped', reason: 'content_missing' })}>See the turns</a>,
          last {format.ago(last_at)}.
        </Notice>
      ))}
      {status?.warnings.map(({ message }) => (
        <Notice tone="info" title="Note:">
          {message}
        </Notice>
      ))}
      {status?.evals.map(
        ({ name, unmatched }) =>
          unmatched && (
            <Notice tone="warn" title={`The eval ${name} has matched no turn.`}>
              The first was left out because {unmatched.why}. Services seen: {unmatched.service_names.join(', ')}.
              Agents seen: {unmatched.agent_names.join(', ')}.
            </Notice>
          ),
      )}
    </div>
  );
}

function BacklogTile({ status }: HealthProps): Child {
  const exporters = status?.exporters ?? [];
  if (exporters.length === 0) {
    return (
      <Tile title="Export backlog" value={format.NONE}>
        {status ? 'no exporter is configured' : 'shown by a running sidecar'}
      </Tile>
    );
  }
  const oldest = Math.min(...exporters.map(({ oldest_at }) => oldest_at ?? Infinity));
  return (
    <Tile
      title="Export backlog"
      value={format.bytes(Math.max(...exporters.map(({ backlog_bytes }) => backlog_bytes)))}
      tone={exporters.some(({ last_error }) => last_error) ? 'bad' : 'plain'}
    >
      {oldest === Infinity ? 'nothing is waiting' : `oldest from ${format.ago(oldest)}`}
    </Tile>
  );
}

export function Tiles(props: HealthProps): Child {
  const { overview, status, turns } = props;
  const { totals } = overview;
  const evaluators = overview.evals.flatMap((each) => each.evaluators);
  const lags = evaluators.flatMap(({ lag_ms }) => lag_ms ?? []);
  const scored = totals.passed + totals.failed;
  const counted = (amount: number, state: string, reason?: string): Child =>
    amount > 0 && (
      <a href={href(['turns'], { ...turns, status: state, reason })}>
        {format.compact(amount)} {state}
      </a>
    );
  // Leave out checks that do not apply, which would otherwise be most of the skips.
  const skips = overview.unscored.filter(
    ({ status: state, reason }) => state === 'skipped' && reason !== DOES_NOT_APPLY,
  );
  const gaps = [
    counted(totals.errored, 'errored'),
    skips.length === 1
      ? counted(skips[0]!.count, 'skipped', skips[0]!.reason)
      : skips.length > 1 && `${format.compact(totals.skipped - totals.inapplicable)} skipped`,
    totals.pending > 0 && `${format.compact(totals.pending)} waiting`,
  ].filter(Boolean);
  return (
    <dl class="tiles">
      <Tile title="Scores" value={format.compact(scored)}>
        {counted(totals.failed, 'failed') || (scored > 0 ? 'none failed' : 'nothing was scored')}
      </Tile>
      <Tile title="Coverage" value={format.percent(totals.coverage)} tone={isPoorlyCovered(totals) ? 'warn' : 'plain'}>
        {gaps.map((gap, index) => [index > 0 && ', ', gap])}
        {gaps.length === 0 && (dueCount(totals) > 0 ? 'no score is missing' : 'no score was due')}
      </Tile>
      <Tile title="Time to score" value={lags.length > 0 ? format.duration(Math.max(...lags)) : format.NONE}>
        mean of the slowest evaluator
      </Tile>
      <Tile
        title="Judge tokens"
        value={
          overview.has_tokens ? format.compact(evaluators.reduce((sum, { tokens }) => sum + tokens, 0)) : format.NONE
        }
      >
        {status?.judge ? `live; ${spentToday(status.judge.judges)}` : 'by live evals'}
      </Tile>
      <BacklogTile {...props} />
    </dl>
  );
}

export function UnscoredPanel({ overview: { unscored, totals }, turns }: HealthProps): Child {
  return (
    <Panel title="Results without a score">
      {unscored.length > 0 && (
        <Table
          rows={unscored}
          columns={[
            {
              title: 'Reason',
              kind: 'main',
              cell: ({ status, reason }) => (
                <>
                  <a href={href(['turns'], { ...turns, status, reason })}>{reasonText(reason)}</a>
                  <div class="muted">
                    <code>{reason}</code> {reasonFix(reason)}
                  </div>
                </>
              ),
            },
            { title: 'Outcome', cell: ({ status }) => <StatusBadge status={status} /> },
            { title: 'Results', kind: 'number', cell: ({ count }) => format.count(count) },
          ]}
        />
      )}
      {totals.pending > 0 ? (
        <p class="muted">Still waiting for a score: {format.plural(totals.pending, 'result')}.</p>
      ) : (
        unscored.length === 0 && <p class="muted">Every result has a score.</p>
      )}
    </Panel>
  );
}

function delivery({ name, backlog_bytes, last_delivered_at, last_error }: Status['exporters'][0]): Fact {
  const isProven = last_delivered_at !== null;
  return [
    name,
    <>
      {last_error ? <Badge tone="bad">Failing</Badge> : isProven && <Badge tone="good">OK</Badge>}{' '}
      {format.bytes(backlog_bytes)} waiting,{' '}
      {isProven ? `last delivery ${format.ago(last_delivered_at)}` : 'nothing delivered yet'}
    </>,
  ];
}

export function SidecarPanel({ status }: HealthProps): Child {
  if (!status) {
    return (
      <Panel title="Sidecar">
        <p class="muted">
          <code>turnmark ui</code> shows what is stored. Backlog, budget and the judge's health are on the dashboard of
          a running <code>turnmark serve</code>.
        </p>
      </Panel>
    );
  }
  const { scoring, judge, exporters, received_items, started_at } = status;
  const waited = scoring.oldest_pending_at === null ? '' : `, the oldest from ${format.ago(scoring.oldest_pending_at)}`;
  const budget = [...(judge?.budget ?? []), ...(judge?.other_budgets ?? [])].map((usage: Limit): Fact => {
    const name = (LIMITS[usage.name] ?? usage.name) + (usage.of ? ` (${usage.of})` : '');
    return [
      name,
      <span class="budget">
        <progress max={usage.limit || 1} value={usage.spent} aria-label={name} />
        {spentOf(usage)}
      </span>,
    ];
  });
  return (
    <Panel title="Sidecar">
      <Facts
        pairs={[
          ['Received', `${format.plural(received_items, 'record')} in ${format.duration(Date.now() - started_at)}`],
          [
            'Store',
            status.store.engine === 'postgres' &&
              `PostgreSQL, shared by ${format.plural(status.store.sidecars, 'sidecar')}`,
          ],
          ['Not yet read', scoring.backlog_bytes > 0 && format.bytes(scoring.backlog_bytes)],
          ['Being scored', format.plural(scoring.pending_turns, 'turn') + waited],
          ['Open conversations', scoring.open_conversations > 0 && format.count(scoring.open_conversations)],
          ['Judge', judge ? (judge.model ?? 'Set by each eval') : 'None is configured'],
          ...budget,
          ...exporters.map(delivery),
        ]}
      />
    </Panel>
  );
}
