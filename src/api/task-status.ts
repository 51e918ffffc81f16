// Kept separate from the schemas, so that the dashboard and an idle sidecar do not have to load them.
import type { JobStatus } from './evals-shapes.ts';

export function isActive({ status }: { status: JobStatus }): boolean {
  return status === 'queued' || status === 'in_progress';
}
