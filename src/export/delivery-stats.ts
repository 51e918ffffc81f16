import { retry } from '../net/retry.ts';
import type { Signal } from '../model/log.ts';
import { logger, warnOccasionally } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';
import type { Failure, Loss } from './destination.ts';
import type { SetAside } from './set-aside.ts';

const delivered = counter('export_delivered', 'Spans, log records and metric points delivered.', [
  'exporter',
  'signal',
]);
const dropped = counter('export_dropped', 'Spans, log records and metric points not delivered.', [
  'exporter',
  'reason',
]);
const failures = counter('export_failures', 'Requests of which nothing was accepted.', ['exporter', 'kind']);

/** What became of one exporter's records. Each is counted once, as delivered or as dropped for a reason. */
export class DeliveryStats {
  lastError: string | null = null;
  lastDeliveredAt: number | null = null;
  readonly setAside: SetAside;
  readonly #exporter: string;

  constructor(exporter: string, setAside: SetAside) {
    this.#exporter = exporter;
    this.setAside = setAside;
  }

  delivered(signal: Signal, items: number): void {
    delivered.inc({ exporter: this.#exporter, signal }, items);
    this.lastDeliveredAt = Date.now();
    if (this.lastError) logger.debug({ exporter: this.#exporter }, 'Delivering again.');
    this.lastError = null;
  }

  failed({ kind, problem, fix }: Failure): void {
    failures.inc({ exporter: this.#exporter, kind });
    this.lastError = `${problem} ${fix}`;
    warnOccasionally(`export ${this.#exporter} ${kind}`, { exporter: this.#exporter }, this.lastError);
  }

  dropped({ reason, items, otlp }: Loss): void {
    const exporter = this.#exporter;
    dropped.inc({ exporter, reason }, items);
    if (reason === 'no_endpoint' || reason === 'nothing_to_send') return;
    const message = otlp ? `Records were set aside in ${this.setAside.folder}.` : 'Records were not delivered.';
    warnOccasionally(`export ${exporter} dropped ${reason}`, { exporter, reason, items }, message);
  }

  /**
   * Counts lost records and sets them aside. On a full disk it waits, so that they stay in the log until they are
   * saved.
   */
  async lost(signal: Signal, loss: Loss, abort: AbortSignal): Promise<void> {
    const { otlp } = loss;
    const onRetry = (error: unknown): void => {
      const problem = `Could not write to ${this.setAside.folder} (${(error as NodeJS.ErrnoException).code}).`;
      this.failed({ kind: 'misconfigured', problem, fix: 'Check the free space and the permissions.' });
    };
    if (otlp) await retry(() => this.setAside.keep(signal, loss, otlp), { signal: abort, onRetry });
    this.dropped(loss);
  }
}
