import { logger } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';

const faults = counter('scoring_faults', 'Requests or turns passed over because of a fault in scoring.');

/** Logs and counts a fault instead of throwing. Its cause is in the log, so a crash would repeat at every replay. */
export function passOver(what: { offset: number } | { traceId: string }, error: unknown): void {
  faults.inc();
  logger.error({ ...what, error: (error as Error).name }, 'Scoring failed on this, and goes on without it');
}
