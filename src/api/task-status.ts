// Apart from the schemas, so that the dashboard's page and an idle sidecar need not load those.
import type { JobStatus } from './evals-shapes.ts';

export function isActive({ status }: { status: JobStatus }): boolean {
  return status === 'queued' || status === 'in_progress';
}
