import type { TurnDetail } from '../../api/dashboard-shapes.ts';
import { messageOf } from '../../model/errors.ts';
import { api } from '../api.ts';
import { h } from '../dom.ts';
import * as format from '../format.ts';
import { option, toast } from '../parts.ts';

const LAST_NAME_KEY = 'turnmark.dataset';

export async function askForDataset({ trace_id, span_id, level }: TurnDetail): Promise<void> {
  const { items } = await api.listAssets({ kind: 'datasets' });
  const value = localStorage.getItem(LAST_NAME_KEY) ?? 'regressions';
  const input = h('input', { required: true, value, autocomplete: 'off' }) as HTMLInputElement;
  input.setAttribute('list', 'datasets');
  const problem = h('p.problem', { role: 'alert' });

  async function add(name: string): Promise<void> {
    const { dataset, added } = await api.addTurnsToDataset({ name, trace_ids: [trace_id], span_id, level });
    localStorage.setItem(LAST_NAME_KEY, name);
    dialog.close();
    const size = format.plural(dataset.row_count!, 'row');
    toast(
      added.length > 0 ? `Added to ${name}. Version ${dataset.version} has ${size}.` : `${name} has this turn already.`,
    );
  }

  const onsubmit = (event: Event): void => {
    event.preventDefault();
    add(input.value.trim()).catch((error: unknown) => (problem.textContent = messageOf(error)));
  };
  const dialog = h(
    'dialog.panel',
    { 'aria-label': 'Add to a dataset', onclose: () => dialog.remove() },
    h(
      'form',
      { onsubmit },
      h('h2', {}, 'Add to a dataset'),
      h(
        'p.muted',
        {},
        'The turn becomes a row in a new version of the dataset, with personal data and credentials masked.',
      ),
      h('label.field', {}, 'Dataset, new or existing', input),
      h(
        'datalist',
        { id: 'datasets' },
        items.map(({ name }) => option(name)),
      ),
      problem,
      h(
        'div.tools',
        {},
        h('button.button', { type: 'button', onclick: () => dialog.close() }, 'Cancel'),
        h('button.button.primary', {}, 'Add'),
      ),
    ),
  ) as HTMLDialogElement;
  document.body.append(dialog);
  dialog.showModal();
  input.select();
}
