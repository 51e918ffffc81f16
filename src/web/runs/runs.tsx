import type { Run } from '../../api/evals-shapes.ts';
import { api } from '../api.ts';
import * as format from '../format.ts';
import { go, href, pick, REFRESH_MS, type Child, type Page, type Screen } from '../page.ts';
import { Pager, Select } from '../parts/controls.tsx';
import { isPoorlyCovered, Rate, When } from '../parts/figures.tsx';
import { Command, Empty, Heading, List, RowLink } from '../parts/layout.tsx';
import { rowsDone, RunBadge, runLabel, runSource } from './about-run.tsx';

export async function runsView(page: Page): Promise<Screen> {
  const { query } = page;
  const [{ items, continuation_token: next, total_count }, evals] = await Promise.all([
    api.listRuns(pick(query, ['eval', 'after'])),
    api.listEvals({ limit: 1000 }),
  ]);
  const names = new Set(
    [...evals.items.map(({ name }) => name), ...items.map(({ eval_name }) => eval_name), query.eval ?? []].flat(),
  );
  const carried = { eval: query.eval, runs_after: query.after };
  function compareButton(run: Run): Child {
    const earlier = items
      .slice(items.indexOf(run) + 1)
      .find(({ eval_name, status }) => eval_name === run.eval_name && status === 'completed');
    return (
      earlier && (
        <a
          class="button small"
          href={href(['runs', run.id, 'compare', earlier.id], carried)}
          title={`With ${runLabel(earlier)}`}
        >
          Compare
        </a>
      )
    );
  }
  const content = (
    <>
      <Heading title="Runs" note={total_count > 0 && `${format.plural(total_count, 'run')}, newest first.`}>
        {names.size > 0 && (
          <Select label="Eval" value={query.eval ?? ''} onChange={(name) => go(page.with({ eval: name || undefined }))}>
            <option value="">All evals</option>
            {[...names].toSorted().map((name) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </Select>
        )}
      </Heading>
      {items.length > 0 ? (
        <List
          rows={items}
          keyOf={({ id }) => id}
          columns={[
            {
              title: 'Run',
              kind: 'main',
              cell: (run) => (
                <RowLink to={href(['runs', run.id], carried)} title={run.name}>
                  {runSource(run)}
                </RowLink>
              ),
            },
            { title: 'Status', cell: (run) => <RunBadge run={run} /> },
            { title: 'Pass rate', cell: (run) => <Rate rate={run.pass_rate} interval={run.interval} /> },
            {
              title: 'Coverage',
              kind: 'number',
              cell: (run) => (
                <span class={isPoorlyCovered(run) ? 'warn-text' : ''}>{format.percent(run.coverage)}</span>
              ),
            },
            { title: 'Rows', kind: 'number', cell: rowsDone },
            { title: 'Started', kind: 'tight', cell: (run) => <When time={Date.parse(run.created_at)} /> },
            { title: 'Actions', kind: 'actions', cell: compareButton },
          ]}
        />
      ) : (
        <Empty title="No runs yet">
          <p>
            A run scores a dataset or past traces with the same evaluators as live scoring. Set up an eval and start
            one:
          </p>
          <Command lines={['turnmark eval init', 'turnmark eval run start']} />
        </Empty>
      )}
      <Pager first={query.after !== undefined && page.with({})} next={next !== null && page.with({ after: next })} />
    </>
  );
  return { title: 'Runs', content, refreshMs: REFRESH_MS };
}
