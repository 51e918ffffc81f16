import { allItems, api } from './api.ts';
import * as format from './format.ts';
import { href, type Page, type Screen } from './page.ts';
import { Pager } from './parts/controls.tsx';
import { Badge, StatusBadge, When } from './parts/figures.tsx';
import { Command, Empty, Heading, List, Panel, RowLink, Table } from './parts/layout.tsx';

const NOTE = 'Verdicts that people marked right or wrong. They stay until deleted.';

async function download(): Promise<void> {
  const rows = await allItems((after?: number) => api.listLabelledRows({ after, limit: 200 }));
  const lines = rows.map((row) => `${JSON.stringify(row)}\n`);
  const url = URL.createObjectURL(new Blob(lines, { type: 'application/jsonl' }));
  Object.assign(document.createElement('a'), { href: url, download: 'labels.jsonl' }).click();
  URL.revokeObjectURL(url);
}

export async function labelsView(page: Page): Promise<Screen> {
  const { query, act } = page;
  const { items, next, evaluators } = await api.listLabels({ after: Number(query.after) || undefined });
  if (evaluators.length === 0) {
    const content = (
      <>
        <Heading title="Labels" note={NOTE} />
        <Empty title="No labels yet">
          <p>
            Open one of the <a href={href(['turns'])}>turns</a> and mark a verdict right or wrong. With a few dozen
            labels, <code>turnmark calibrate</code> shows how far an evaluator can be trusted.
          </p>
        </Empty>
      </>
    );
    return { title: 'Labels', content };
  }
  function remove(result_id: string): void {
    if (confirm('Delete this label? Once its turn is past retention, it cannot be made again.'))
      act(() => api.deleteLabel({ result_id }));
  }
  const content = (
    <>
      <Heading title="Labels" note={NOTE}>
        <button class="button" onClick={() => act(download)}>
          Download labels.jsonl
        </button>
      </Heading>
      <div class="columns">
        <Panel title="By evaluator">
          <Table
            rows={evaluators}
            columns={[
              { title: 'Evaluator', kind: 'main', cell: ({ evaluator }) => evaluator },
              { title: 'Right', kind: 'number', cell: ({ right }) => format.count(right) },
              { title: 'Wrong', kind: 'number', cell: ({ wrong }) => format.count(wrong) },
            ]}
          />
        </Panel>
        <Panel title="Calibrate">
          <p class="muted">
            Scores the labelled turns again, and reports how often the evaluator agrees with the labels.
          </p>
          <Command lines={['turnmark labels export > labels.jsonl', 'turnmark calibrate labels.jsonl']} />
        </Panel>
      </div>
      <List
        rows={items}
        keyOf={({ result_id }) => result_id}
        columns={[
          {
            title: 'Turn',
            kind: 'main',
            cell: (label) => <RowLink to={href(['traces', label.trace_id])} title={label.query || label.trace_id} />,
          },
          {
            title: 'Evaluator',
            kind: 'source',
            cell: (label) => (
              <div class="line">
                {label.eval} / {label.evaluator}
              </div>
            ),
          },
          {
            title: 'Verdict',
            cell: ({ verdict }) => <StatusBadge status={verdict === 'pass' ? 'passed' : 'failed'} />,
          },
          {
            title: 'Marked',
            cell: ({ mark }) =>
              mark === 'right' ? <Badge tone="plain">Right</Badge> : <Badge tone="warn">Wrong</Badge>,
          },
          { title: 'When', kind: 'tight', cell: ({ created_at }) => <When time={created_at} /> },
          {
            title: 'Actions',
            kind: 'actions',
            cell: ({ result_id }) => (
              <button class="button small" onClick={() => remove(result_id)}>
                Delete
              </button>
            ),
          },
        ]}
      />
      <Pager
        first={query.after !== undefined && page.with({})}
        next={next !== null && page.with({ after: String(next) })}
      />
    </>
  );
  return { title: 'Labels', content };
}
