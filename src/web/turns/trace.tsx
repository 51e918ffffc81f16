import { api } from '../api.ts';
import { href, omit, REFRESH_MS, type Page, type Screen } from '../page.ts';
import { Pager } from '../parts/controls.tsx';
import { Command, Empty, Heading } from '../parts/layout.tsx';
import { LabelledCopies, labelledRowsOf } from './labelled-copy.tsx';
import { TurnList } from './turn-list.tsx';
import { turnView } from './turn.tsx';

/** A trace of one turn is shown as that turn. */
export async function traceView(page: Page): Promise<Screen> {
  const trace_id = page.params[0]!.replaceAll('-', '');
  const after = Number(page.query.after) || undefined;
  const filter = omit(page.query, ['after']);
  const { items, next } = await api.listTurns({ trace_id, after });
  if (items.length === 1 && !after) return turnView({ ...page, params: [String(items[0]!.id)] });
  const copies = items.every(({ query }) => query === null) ? await labelledRowsOf(trace_id) : [];
  const isUnknown = items.length + copies.length === 0;
  const content = (
    <>
      <Heading title="Trace" back={['Turns', href(['turns'], filter)]} note={<code>{trace_id}</code>} />
      {items.length > 0 && <TurnList turns={items} query={filter} />}
      {copies.length > 0 && <LabelledCopies rows={copies} />}
      {isUnknown && (
        <Empty title="No turn of this trace is stored">
          <p>It may still be open, have been left out by sampling, or be past retention. This command says which:</p>
          <Command lines={[`turnmark explain ${trace_id}`]} />
        </Empty>
      )}
      <Pager first={after !== undefined && page.with({})} next={next !== null && page.with({ after: String(next) })} />
    </>
  );
  return { title: 'Trace', content, refreshMs: isUnknown ? REFRESH_MS : undefined };
}
