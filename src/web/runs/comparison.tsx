import type { Change, Comparison, Run, RowChange } from '../../api/evals-shapes.ts';
import { CHANGE_WORDS, describeChanges, describeCosts } from '../../api/run-coverage.ts';
import { api } from '../api.ts';
import * as format from '../format.ts';
import { href, pick, type Child, type Page, type Query, type Screen } from '../page.ts';
import { Pager, Segmented, type Segment } from '../parts/controls.tsx';
import { Badge, RangeBar, StatusBadge } from '../parts/figures.tsx';
import { Empty, Heading, List, Notice, Panel, RowLink, Table, Tile, type Column, type Tone } from '../parts/layout.tsx';
import { RUN_LIST_KEYS, runLabel } from './about-run.tsx';

const VERDICTS: Record<Change['verdict'], [Tone, string]> = {
  worse: ['bad', 'Worse'],
  better: ['good', 'Better'],
  no_clear_change: ['plain', 'No clear change'],
  incomplete: ['warn', 'Incomplete'],
  scored_differently: ['warn', 'Scored differently'],
  not_compared: ['warn', 'Not compared'],
};

const PAGE_LENGTH = 100;

const points = (change: number | null): string => (change === null ? format.NONE : format.signed(change * 100, 1));
const bounds = ({ interval }: Change): string =>
  interval ? `${points(interval.low)} to ${points(interval.high)}` : '';

const AGREEMENT: Column<Change>[] = [
  { title: 'Agreement', kind: 'number', cell: ({ agreement }) => format.percent(agreement) },
  { title: 'Kappa', kind: 'number', cell: ({ kappa }) => format.score(kappa) },
];

function EvaluatorTable({ evaluators, scoring }: Comparison): Child {
  // One scale for all the bars, with no change in the middle.
  const reach = Math.max(
    0.1,
    ...evaluators.flatMap(({ interval }) => (interval ? [-interval.low, interval.high] : [])),
  );
  const place = (change: number): number => 0.5 + change / reach / 2;
  function changeBar(each: Change): Child {
    const { change, interval, verdict } = each;
    return (
      <div class="rate">
        <b>{points(change)}</b>
        <RangeBar
          at={change === null ? null : place(change)}
          range={interval && { low: place(interval.low), high: place(interval.high) }}
          kind={`centred ${VERDICTS[verdict][0]}`}
        />
        <span class="muted" title="95% interval">
          {bounds(each)}
        </span>
      </div>
    );
  }
  return (
    <Panel title="Evaluators">
      <Table
        rows={evaluators}
        columns={[
          { title: 'Evaluator', kind: 'main', cell: ({ name }) => name },
          { title: 'Baseline', kind: 'number', cell: (each) => format.percent(each.baseline_pass_rate) },
          { title: 'Candidate', kind: 'number', cell: (each) => format.percent(each.candidate_pass_rate) },
          { title: 'Change in points', cell: changeBar },
          {
            title: 'Mean',
            kind: 'number',
            cell: ({ mean_change }) => (mean_change === null ? format.NONE : format.signed(mean_change, 2)),
          },
          {
            title: 'Rows',
            kind: 'number',
            cell: ({ paired, due }) => `${format.count(paired)} of ${format.count(due)}`,
          },
          ...(scoring.changed.length > 0 ? AGREEMENT : []),
          {
            title: 'Verdict',
            cell: ({ verdict }) => <Badge tone={VERDICTS[verdict][0]}>{VERDICTS[verdict][1]}</Badge>,
          },
        ]}
      />
    </Panel>
  );
}

type ChangedRow = Pick<Comparison['flips'][0], 'change' | 'item_id' | 'query'> & Partial<Comparison['flips'][0]>;

function RowTable({
  comparison: { flips, unpaired, candidate, baseline },
  query,
}: {
  comparison: Comparison;
  query: Query;
}): Child {
  const rows: ChangedRow[] = [
    ...flips,
    ...unpaired.map(({ status, ...row }) => ({
      ...row,
      [row.change === 'baseline_only' ? 'before' : 'after']: status,
    })),
  ];
  if (rows.length === 0) return <Empty title="No row changed its verdict" />;
  const item = (run: string, id: string): string => href(['runs', run, 'items', id], { ...query, candidate, baseline });
  const outcome = (status: string | undefined): Child => (status ? <StatusBadge status={status} /> : 'Absent');
  const names = (status: string, ...lists: (string[] | undefined)[]): Child => {
    const all = lists.flatMap((list) => list ?? []);
    return (
      all.length > 0 && (
        <div class="badges">
          {all.map((name) => (
            <StatusBadge status={status} text={name} />
          ))}
        </div>
      )
    );
  };
  return (
    <List
      rows={rows}
      columns={[
        {
          title: 'Request',
          kind: 'main',
          cell: (row) => (
            <RowLink
              to={item(row.after ? candidate : baseline, row.item_id)}
              title={row.query || `Row ${row.item_id}`}
            />
          ),
        },
        { title: 'Before', kind: 'labelled', cell: ({ before }) => outcome(before) },
        { title: 'After', kind: 'labelled', cell: ({ after }) => outcome(after) },
        { title: 'Now fails', cell: (row) => names('failed', row.regressed, row.newly_failed) },
        { title: 'Lost its score', cell: (row) => names('errored', row.lost) },
        { title: 'Now passes', cell: (row) => names('passed', row.improved, row.newly_passed) },
        {
          title: 'Actions',
          kind: 'actions',
          cell: ({ baseline_item_id: id }) =>
            id && (
              <a class="button small" href={item(baseline, id)}>
                Baseline row
              </a>
            ),
        },
      ]}
    />
  );
}

function RunTile({ title, run, totals }: { title: string; run: Run; totals: Comparison['totals']['baseline'] }): Child {
  return (
    <Tile title={title} value={format.percent(totals.pass_rate)}>
      <a href={href(['runs', run.id])}>{runLabel(run)}</a>
      <div>
        {format.count(totals.passed + totals.failed)} of {format.count(totals.total)} rows scored
      </div>
    </Tile>
  );
}

export async function comparisonView(page: Page): Promise<Screen> {
  const { params, query } = page;
  const [kind, offset] = [query.changes as RowChange | undefined, Number(query.offset ?? 0)];
  const [comparison, candidate, baseline] = await Promise.all([
    api.compareRuns({ run: params[0]!, baseline: params[1]!, changes: kind, offset, limit: PAGE_LENGTH }),
    api.getRun({ run: params[0]! }),
    api.getRun({ run: params[1]! }),
  ]);
  const { overall, totals, changes } = comparison;
  const notes = [...comparison.notes, describeCosts(comparison) ?? []].flat();
  const [tone, verdict] = VERDICTS[overall.verdict];
  const carried = pick(query, RUN_LIST_KEYS);
  const swapped = href(['runs', baseline.id, 'compare', candidate.id], carried);
  const present = (Object.keys(CHANGE_WORDS) as RowChange[]).filter((each) => changes[each] > 0);
  const listed = kind ? [kind] : present.filter((each) => each !== 'unchanged' && each !== 'unscored');
  const worse = comparison.evaluators.filter((each) => each.verdict === 'worse').map(({ name }) => name);
  const segment = (text: string, only?: RowChange): Segment => [
    text,
    page.with({ changes: only, offset: undefined }),
    kind === only,
  ];
  const content = (
    <>
      <Heading
        title={['Comparison ', <Badge tone={tone}>{verdict} overall</Badge>]}
        back={[candidate.name, href(['runs', candidate.id], carried)]}
        note={`Rows: ${describeChanges(comparison)}. Changes in points are over the rows that both runs scored.`}
      >
        <a class="button" href={swapped}>
          Swap runs
        </a>
      </Heading>
      <div class="notices">
        {baseline.created_at > candidate.created_at && (
          <Notice tone="warn" title="The baseline is newer than the candidate.">
            What reads as better here has got worse over time, and the reverse.{' '}
            <a href={swapped}>Take the older run as the baseline</a>.
          </Notice>
        )}
        {worse.length > 0 && (
          <Notice tone="bad" title={`Worse on ${worse.join(', ')}.`}>
            The fall is more than chance would explain.
          </Notice>
        )}
        {overall.lost > 0 && (
          <Notice
            tone="warn"
            title={`${format.plural(overall.lost, 'row')} that the baseline scored got no score this time.`}
          />
        )}
        {notes.map((note) => (
          <Notice tone="warn" title="Note:">
            {note}
          </Notice>
        ))}
      </div>
      <dl class="tiles">
        <RunTile title="Baseline" run={baseline} totals={totals.baseline} />
        <RunTile title="Candidate" run={candidate} totals={totals.candidate} />
        <Tile title="Change in points" value={points(overall.change)} tone={tone}>
          {overall.interval && `95% interval ${bounds(overall)}`}
        </Tile>
        <Tile title="Rows that got worse" value={format.count(changes.regressed + changes.newly_failed + changes.lost)}>
          {format.count(changes.improved + changes.newly_passed)} got better
        </Tile>
        <Tile title="Rows compared" value={format.count(overall.paired)}>
          of {format.count(overall.due)}
        </Tile>
      </dl>
      <EvaluatorTable {...comparison} />
      <header class="heading">
        <h2>Rows</h2>
        <Segmented
          label="Change"
          options={[
            segment('Changed'),
            ...present.map((each) => segment(`${format.count(changes[each])} ${CHANGE_WORDS[each]}`, each)),
          ]}
        />
      </header>
      <RowTable comparison={comparison} query={query} />
      <Pager
        first={offset > 0 && page.with({ offset: undefined })}
        next={
          listed.some((each) => changes[each] > offset + PAGE_LENGTH) &&
          page.with({ offset: String(offset + PAGE_LENGTH) })
        }
        words={['First', 'Next']}
      />
    </>
  );
  return { title: 'Comparison', content };
}
