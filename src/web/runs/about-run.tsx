import type { Run } from '../../api/evals-shapes.ts';
import * as format from '../format.ts';
import type { Child } from '../page.ts';
import { Badge } from '../parts/figures.tsx';
import type { Tone } from '../parts/layout.tsx';

const STATES: Record<Run['status'], [Tone, string]> = {
  queued: ['info', 'Queued'],
  in_progress: ['info', 'Running'],
  completed: ['plain', 'Completed'],
  failed: ['bad', 'Failed'],
  canceled: ['warn', 'Canceled'],
  interrupted: ['warn', 'Interrupted'],
};

/** The keys that a run's addresses carry so that its back link finds the same page of the run list. */
export const RUN_LIST_KEYS = ['eval', 'runs_after'];

export function RunBadge({ run }: { run: Run }): Child {
  const [tone, text] = STATES[run.status];
  return <Badge tone={tone}>{text}</Badge>;
}

export function runSource({ eval_name, dataset, dataset_version, data_source }: Run): string {
  const { type, file, window } = data_source as { type: string; file?: string; window?: { from: string; to: string } };
  const rows = dataset === undefined ? (file ?? type) : `${dataset} v${dataset_version}`;
  return `${eval_name} · ${rows}${window ? ` of ${format.period(Date.parse(window.from), Date.parse(window.to))}` : ''}`;
}

/** Runs often share a name, and may even share a second. */
export function runLabel({ name, created_at, id }: Run): string {
  return `${name}, ${format.moment(Date.parse(created_at))} (…${id.slice(-6)})`;
}

export function rowsDone({ progress: { done, total } }: Run): string {
  return format.count(done) + (total !== null && total !== done ? ` of ${format.count(total)}` : '');
}
