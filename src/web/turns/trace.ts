import { api } from '../api.ts';
import { h } from '../dom.ts';
import { href, type Page, type Screen } from '../page.ts';
import { command, empty, heading, link, pager } from '../parts.ts';
import { turnView } from './turn.ts';
import { turnTable } from './turns.ts';

/** A trace of one turn is shown as that turn. */
export async function traceView(page: Page): Promise<Screen> {
  const trace_id = page.params[0]!;
  const after = Number(page.query.after) || undefined;
  const { items, next } = await api.listTurns({ trace_id, after });
  if (items.length === 1 && !after) return turnView({ ...page, params: [String(items[0]!.id)] });
  const nothing = empty(
    'No turn of this trace is stored',
    h('p', {}, 'It may still be open, have been left out by sampling, or be past retention. This command says which:'),
    command(`turnmark explain ${trace_id}`),
  );
  const content = [
    heading('Trace', { back: link(href(['turns']), '← Turns'), note: h('code', {}, trace_id) }),
    items.length > 0 ? turnTable(items, {}) : nothing,
    pager(
      after !== undefined && href(['traces', trace_id]),
      next !== null && href(['traces', trace_id], { after: String(next) }),
    ),
  ];
  return { title: 'Trace', content, isLive: items.length === 0 };
}
