import { h, type Child } from '../dom.ts';
import { statusBadge } from '../parts.ts';
import { reasonText } from '../reasons.ts';
import { dataText, fold } from './text.ts';

/** A result of a live turn or of a run's row. */
export interface ShownResult {
  name: string;
  status: string;
  score: Child;
  explanation: string;
  code: string | null | undefined;
  details: unknown;
  /** How it was scored. */
  note: string;
  actions?: Child;
}

const ORDER = ['failed', 'errored', 'pending', 'passed', 'skipped'];

function resultItem({ name, status, score, explanation, code, details, note, actions }: ShownResult): Child {
  const text = explanation || (code && reasonText(code));
  return h(
    `li.result.${status}`,
    { 'aria-label': name },
    h('header', {}, statusBadge(status), h('h3.line', {}, name), h('span.score', {}, score)),
    text && h('p.text', { dir: 'auto' }, text),
    details !== undefined &&
      h(
        'div',
        { 'data-fixed': name },
        fold('Details', () => dataText(details)),
      ),
    status !== 'skipped' && h('footer', {}, h('span.muted', {}, code ?? note), actions),
  );
}

/** Failures first, and skips last. */
export function scoresPanel(title: Child, results: ShownResult[]): Child {
  const sorted = results.toSorted((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status));
  return h('section.panel.scores', {}, h('h2', {}, title), h('ul', {}, sorted.map(resultItem)));
}
