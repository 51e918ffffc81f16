import { useState } from 'preact/hooks';
import type { TurnDetail } from '../../api/dashboard-shapes.ts';
import { api } from '../api.ts';
import * as format from '../format.ts';
import type { Child } from '../page.ts';
import { FormDialog } from '../parts/controls.tsx';
import { toast } from '../parts/toast.tsx';
import { useData } from '../parts/use-data.ts';

const LAST_NAME_KEY = 'turnmark.dataset';

function DatasetDialog({
  turn: { trace_id, span_id, level },
  onClose,
}: {
  turn: TurnDetail;
  onClose: () => void;
}): Child {
  const { data: datasets } = useData('datasets', () => api.listAssets({ kind: 'datasets' }));
  async function add(form: FormData): Promise<void> {
    const name = (form.get('name') as string).trim();
    const { dataset, added } = await api.addTurnsToDataset({ name, trace_ids: [trace_id], span_id, level });
    localStorage.setItem(LAST_NAME_KEY, name);
    const size = format.plural(dataset.row_count!, 'row');
    toast(
      added.length > 0 ? `Added to ${name}. Version ${dataset.version} has ${size}.` : `${name} has this turn already.`,
    );
  }
  return (
    <FormDialog title="Add to a dataset" action="Add" onSubmit={add} onClose={onClose}>
      <p class="muted">
        The turn becomes a row in a new version of the dataset. Credentials, e-mail addresses, and phone, card and
        account numbers are masked where they are recognised. <strong>Names and street addresses are not masked</strong>
        , so read the row before you share it.
      </p>
      <label class="field">
        Dataset, new or existing
        <input
          name="name"
          required
          list="datasets"
          autocomplete="off"
          defaultValue={localStorage.getItem(LAST_NAME_KEY) ?? 'regressions'}
        />
      </label>
      <datalist id="datasets">
        {datasets?.items.map(({ name }) => (
          <option value={name} />
        ))}
      </datalist>
    </FormDialog>
  );
}

export function AddToDataset({ turn }: { turn: TurnDetail }): Child {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button class="button" onClick={() => setOpen(true)}>
        Add to dataset
      </button>
      {isOpen && <DatasetDialog turn={turn} onClose={() => setOpen(false)} />}
    </>
  );
}
