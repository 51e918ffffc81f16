import { api } from './api.ts';
import { h } from './dom.ts';
import * as format from './format.ts';
import { href, type Page, type Screen } from './page.ts';
import { badge, command, empty, heading, link, pager, panel, statusBadge, table, when } from './parts.ts';

async function download(): Promise<void> {
  const lines: string[] = [];
  let after: number | undefined;
  do {
    const { items, next } = await api.listLabelledRows({ after });
    lines.push(...items.map((row) => `${JSON.stringify(row)}\n`));
    after = next ?? undefined;
  } while (after);
  const url = URL.createObjectURL(new Blob(lines, { type: 'application/jsonl' }));
  h('a', { href: url, download: 'labels.jsonl' }).click();
  URL.revokeObjectURL(url);
}

export async function labelsView({ query, act }: Page): Promise<Screen> {
  const { items, next, evaluators } = await api.listLabels({ after: Number(query.after) || undefined });
  const note = 'Verdicts that people marked right or wrong. They stay until deleted.';
  if (evaluators.length === 0) {
    const advice = h(
      'p',
      {},
      'Open one of the ',
      link(href(['turns']), 'turns'),
      ' and mark a verdict right or wrong. With a few dozen labels, ',
      h('code', {}, 'turnmark calibrate'),
      ' shows how far an evaluator can be trusted.',
    );
    return { title: 'Labels', content: [heading('Labels', { note }), empty('No labels yet', advice)] };
  }
  const agreement = evaluators.map(({ evaluator, right, wrong }) => [
    evaluator,
    format.count(right),
    format.count(wrong),
  ]);
  const remove = (result_id: string): void => {
    if (confirm('Delete this label? Once its turn is past retention, it cannot be made again.'))
      act(() => api.deleteLabel({ result_id }));
  };
  const rows = items.map((label) => [
    h('a.line', { href: href(['traces', label.trace_id]), dir: 'auto' }, label.query || label.trace_id),
    label.evaluator,
    statusBadge(label.verdict === 'pass' ? 'passed' : 'failed'),
    badge(label.mark === 'right' ? 'plain' : 'warn', label.mark === 'right' ? 'Right' : 'Wrong'),
    when(label.created_at),
    h('button.button.small', { onclick: () => remove(label.result_id) }, 'Delete'),
  ]);
  const content = [
    heading('Labels', { note, tools: h('button.button', { onclick: () => act(download) }, 'Download labels.jsonl') }),
    h(
      'div.columns',
      {},
      panel('By evaluator', table(['Evaluator.main', 'Right.number', 'Wrong.number'], agreement)),
      panel(
        'Calibrate',
        h(
          'p.muted',
          {},
          'Scores the labelled turns again, and reports how often the evaluator agrees with the labels.',
        ),
        command('turnmark labels export > labels.jsonl\nturnmark calibrate labels.jsonl'),
      ),
    ),
    h('section.panel.list', {}, table(['Turn.main', 'Evaluator', 'Verdict', 'Marked', 'When.tight', '.tight'], rows)),
    pager(query.after !== undefined && href(['labels']), next !== null && href(['labels'], { after: String(next) })),
  ];
  return { title: 'Labels', content };
}
