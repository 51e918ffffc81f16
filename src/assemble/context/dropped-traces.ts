import { LRUCache } from 'lru-cache';
import { counter } from '../../telemetry/metrics.ts';
import type { Trace } from '../trace.ts';
import { serviceNameOf } from '../turns/origin.ts';

/** After this long without a sampled span, a service is taken to keep every trace again. */
const SAMPLING_REMEMBERED_MS = 3_600_000;

export const turnsOfDroppedTraces = counter(
  'turns_of_dropped_traces',
  "Turns that were not scored, because they came as log records of a trace that the app's sampler dropped.",
);

/**
 * An SDK sends log records even for a trace whose spans its sampler drops. The turns that were kept already stand for
 * those turns by their weight, so scoring what the logs show would count busy hours twice.
 */
export class DroppedTraces {
  /** When each service last sent a span that its sampler might have dropped. */
  readonly #sampledAt = new LRUCache<string, number>({ max: 1000 });

  note({ context: { sampledResource } }: Trace, now: number): void {
    if (sampledResource) this.#sampledAt.set(serviceNameOf(sampledResource), now);
  }

  includes({ context, open: [first] }: Trace, now: number): boolean {
    if (context.hasSpans || !first) return false;
    return now - (this.#sampledAt.get(serviceNameOf(first.resource)) ?? -Infinity) < SAMPLING_REMEMBERED_MS;
  }
}
