import type { Run, RunItem } from '../../api/evals-shapes.ts';
import {
  describeCoverage,
  describeJudgeUse,
  describeRepeats,
  poorlyCovered,
  unscoredAmong,
} from '../../api/run-coverage.ts';
import { isActive } from '../../api/task-status.ts';
import { reasonText } from '../../model/reasons.ts';
import { outlineOf } from '../../model/script.ts';
import { allItems, api } from '../api.ts';
import * as format from '../format.ts';
import {
  go,
  href,
  pick,
  REFRESH_MS,
  SLOW_REFRESH_MS,
  type Child,
  type Page,
  type Query,
  type Screen,
} from '../page.ts';
import { Pager, Segmented, Select } from '../parts/controls.tsx';
import { Rate, Reasons, ResultBadges, StatusBadge } from '../parts/figures.tsx';
import { Empty, Heading, List, Notice, Panel, RowLink, Table, Tile, type Column } from '../parts/layout.tsx';
import { useData } from '../parts/use-data.ts';
import { rowsDone, RUN_LIST_KEYS, RunBadge, runLabel, runSource } from './about-run.tsx';
import { turnOfItem } from './item.tsx';

const PREVIEW_LENGTH = 240;
const STATUSES = [
  ['All'],
  ['Failed', 'failed'],
  ['Errored', 'errored'],
  ['Skipped', 'skipped'],
  ['Passed', 'passed'],
] as const;

type Evaluator = Run['per_testing_criteria_results'][0];

function canResume(run: Run): boolean {
  return !isActive(run) && (run.status !== 'completed' || run.unscored.some(({ status }) => status === 'errored'));
}

function RunNotices({ run }: { run: Run }): Child {
  return (
    <div class="notices">
      {run.error && (
        <Notice tone="bad" title={run.error.message}>
          {run.error.suggestion}
        </Notice>
      )}
      {canResume(run) && (
        <Notice
          tone="warn"
          title={run.status === 'completed' ? 'Some results are errors.' : 'This run did not finish.'}
        >
          <code>turnmark eval run resume {run.id}</code> scores what is left, and keeps the scores that it has.
        </Notice>
      )}
      {run.blank_answers > 0 && (
        <Notice tone="bad" title={`${format.plural(run.blank_answers, 'row')} failed for a blank answer.`} />
      )}
      {poorlyCovered(run).map((figures) => (
        <Notice tone="warn" title="Too few rows were scored.">
          {describeCoverage(figures)}
        </Notice>
      ))}
      {run.repeats && (
        <Notice tone={run.repeats.flaky > 0 ? 'warn' : 'info'} title={describeRepeats(run)!}>
          {run.repeats.flaky_rows.map(({ row, passed, first_item_id }) => (
            <>
              <a href={href(['runs', run.id, 'items', first_item_id])}>Row {row}</a> passed {passed} of{' '}
              {run.repeats!.attempts}.{' '}
            </>
          ))}
        </Notice>
      )}
      {run.rescores && (
        <Notice tone="info" title="The agent was not asked again.">
          These are the answers of <a href={href(['runs', run.rescores])}>an earlier run</a>.
        </Notice>
      )}
      {run.notes.map((note) => (
        <Notice tone="info" title="Note:">
          {note}
        </Notice>
      ))}
    </div>
  );
}

function RunTiles({ run }: { run: Run }): Child {
  const { result_counts: counts, usage, finished_at, created_at } = run;
  return (
    <dl class="tiles">
      <Tile title="Pass rate" value={format.percent(run.pass_rate)}>
        {run.interval ? `95% interval ${format.interval(run.interval)}` : 'nothing was scored'}
      </Tile>
      <Tile title={run.repeats ? 'Attempts' : 'Rows'} value={rowsDone(run)}>
        {finished_at ? `in ${format.duration(Date.parse(finished_at) - Date.parse(created_at))}` : 'so far'}
      </Tile>
      <Tile title="Failed" value={format.count(counts.failed)}>
        {format.count(counts.passed)} passed, {format.count(counts.skipped)} skipped
      </Tile>
      <Tile title="Coverage" value={format.percent(run.coverage)} tone={run.coverage === 1 ? 'plain' : 'warn'}>
        {format.count(counts.errored)} errored, {format.count(run.partly_scored)} partly scored
      </Tile>
      <Tile title="Judge tokens" value={format.compact(usage.input_tokens + usage.output_tokens)}>
        {usage.input_tokens > 0
          ? `${format.compact(usage.output_tokens)} of them output${usage.usd == null ? '' : `, ${format.dollars(usage.usd)}`}`
          : (describeJudgeUse(run) ?? 'no tokens were spent')}
      </Tile>
    </dl>
  );
}

function Evaluators({ run }: { run: Run }): Child {
  const counted = (title: string, key: 'passed' | 'failed' | 'errored' | 'skipped'): Column<Evaluator> => ({
    title,
    kind: 'number',
    cell: (each) => format.count(each[key]),
  });
  return (
    <>
      <Panel title="Evaluators">
        <Table
          rows={run.per_testing_criteria_results}
          columns={[
            { title: 'Evaluator', kind: 'main', cell: (each) => each.testing_criteria },
            { title: 'Pass rate', cell: (each) => <Rate rate={each.pass_rate} interval={each.interval} /> },
            { title: 'Mean', kind: 'number', cell: (each) => format.score(each.mean) },
            counted('Passed', 'passed'),
            counted('Failed', 'failed'),
            counted('Errored', 'errored'),
            counted('Skipped', 'skipped'),
            { title: 'Coverage', kind: 'number', cell: (each) => format.percent(each.coverage) },
          ]}
        />
      </Panel>
      {run.unscored.length > 0 && (
        <Panel title="Results without a score">
          <Table
            rows={unscoredAmong(run.per_testing_criteria_results)}
            columns={[
              {
                title: 'Reason',
                kind: 'main',
                cell: ({ code, example }) => [
                  reasonText(code),
                  <div class="line muted" title={example}>
                    {example}
                  </div>,
                ],
              },
              { title: 'Evaluators', cell: ({ names }) => names.join(', ') },
              { title: 'Outcome', cell: ({ status }) => <StatusBadge status={status} /> },
              { title: 'Results', kind: 'number', cell: ({ count }) => format.count(count) },
            ]}
          />
        </Panel>
      )}
    </>
  );
}

function itemColumns(query: Query): Column<RunItem>[] {
  function exchange(item: RunItem): Child {
    const turn = turnOfItem(item);
    return (
      <>
        <RowLink
          to={href(['runs', item.run_id, 'items', item.id], query)}
          title={(outlineOf(item.datasource_item) ?? turn.query)?.slice(0, PREVIEW_LENGTH) || `Row ${item.id}`}
        >
          {turn.response?.slice(0, PREVIEW_LENGTH)}
        </RowLink>
        <Reasons results={item.results.filter(({ status }) => status === query.status)} />
      </>
    );
  }
  return [
    { title: 'Request and answer', kind: 'main', cell: exchange },
    {
      title: 'Results',
      kind: 'results',
      cell: (item) => (
        <ResultBadges results={item.results}>
          {item.blank_answer && <StatusBadge status="failed" text="blank answer" />}
        </ResultBadges>
      ),
    },
    { title: 'Row', kind: 'number', cell: ({ id }) => id },
  ];
}

function allRunsOf(evalName: string): Promise<Run[]> {
  return allItems(async (after?: string) => {
    const { items, continuation_token: next } = await api.listRuns({ eval: evalName, after, limit: 1000 });
    return { items, next };
  });
}

function CompareMenu({ run, query }: { run: Run; query: Query }): Child {
  const { data = [] } = useData(run.id, () => allRunsOf(run.eval_name));
  const others = data.filter(({ id }) => id !== run.id);
  const groups = Map.groupBy(others, ({ created_at }) => (created_at > run.created_at ? 'Newer runs' : 'Older runs'));
  return (
    others.length > 0 && (
      <Select
        label="Compare with"
        value=""
        onChange={(baseline) => go(href(['runs', run.id, 'compare', baseline], pick(query, RUN_LIST_KEYS)))}
      >
        <option value="">Compare with…</option>
        {[...groups].toReversed().map(([label, runs]) => (
          <optgroup label={label}>
            {runs.map((other) => (
              <option value={other.id}>
                {runLabel(other)}: {format.percent(other.pass_rate)}
              </option>
            ))}
          </optgroup>
        ))}
      </Select>
    )
  );
}

export async function runView(page: Page): Promise<Screen> {
  const { params, query } = page;
  const run = await api.getRun({ run: params[0]! });
  const rows = await api.listRunItems({ run: run.id, ...pick(query, ['status', 'after']) });
  const content = (
    <>
      <Heading
        title={[run.name, ' ', <RunBadge run={run} />]}
        back={['Runs', href(['runs'], { eval: query.eval, after: query.runs_after })]}
        note={[`${runSource(run)} · started ${format.moment(Date.parse(run.created_at))} · `, <code>{run.id}</code>]}
      >
        <CompareMenu run={run} query={query} />
      </Heading>
      <RunNotices run={run} />
      <RunTiles run={run} />
      {query.after === undefined && <Evaluators run={run} />}
      <header class="heading">
        <h2>Rows</h2>
        <Segmented
          label="Outcome"
          options={STATUSES.map(([text, status]) => [text, page.with({ status }), query.status === status])}
        />
      </header>
      {rows.count > 0 ? (
        <List columns={itemColumns(query)} rows={rows.items} keyOf={({ id }) => id} />
      ) : (
        <Empty title={query.status ? `No row has ${query.status}` : 'No row has been scored'} />
      )}
      <Pager
        first={query.after !== undefined && page.with({})}
        next={rows.continuation_token !== null && page.with({ after: rows.continuation_token })}
        words={['First', 'Next']}
      />
    </>
  );
  return { title: run.name, content, refreshMs: isActive(run) || canResume(run) ? REFRESH_MS : SLOW_REFRESH_MS };
}
