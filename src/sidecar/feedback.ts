import type { feedbackRoutes } from '../api/feedback.ts';
import type { Handlers } from '../api/route.ts';
import { encodeFeedback } from '../export/feedback.ts';
import { unlessAborted } from '../model/abort.ts';
import { UserError } from '../model/errors.ts';
import { isPositiveOn } from '../model/feedback.ts';
import type { TelemetryLog } from '../model/log.ts';
import { traceIdIn } from '../model/trace-id.ts';
import { BackgroundTask } from '../net/background.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { markExported, saveFeedback, unexportedFeedback } from '../store/analysis/feedback.ts';
import { turnRecords } from '../store/results/reader.ts';

const EXPORT_EVERY_MS = 1000;
const EXPORTED_AT_ONCE = 200;
/** Feedback waits this long for its turn, so that it can be exported under it. After that it leaves with the ids it has. */
const WAIT_FOR_TURN_MS = 60_000;
const LEASE = 'feedback';

/** Takes feedback from the API, and exports it. What the app sends as telemetry is forwarded like all the rest. */
export class FeedbackService implements AsyncDisposable {
  readonly #pipeline: Pipeline;
  readonly #log: TelemetryLog | undefined;
  readonly #exporting: BackgroundTask;

  /** `log` is absent where no exporter reads it. */
  constructor(pipeline: Pipeline, log: TelemetryLog | undefined) {
    this.#pipeline = pipeline;
    this.#log = log;
    this.#exporting = new BackgroundTask({ everyMs: EXPORT_EVERY_MS, failure: 'Cannot export feedback' }, (signal) =>
      unlessAborted(this.#exportSome(), signal),
    );
  }

  readonly handlers: Handlers<typeof feedbackRoutes> = {
    addFeedback: async ({ trace_id, response_id, value, name, comment, scale }) => {
      const isRated = scale && typeof value === 'number';
      if (isRated && (value < scale.min || value > scale.max)) {
        throw new UserError(
          'invalid_request',
          `The value ${value} is outside its scale, ${scale.min} to ${scale.max}.`,
        );
      }
      const [stored] = await saveFeedback(
        this.#pipeline.access.database,
        [
          {
            traceId: trace_id === undefined ? null : traceIdIn(trace_id)!,
            spanId: null,
            responseId: response_id ?? null,
            name,
            value,
            isPositive: isRated ? isPositiveOn(scale, value) : undefined,
            comment: comment || null,
            source: 'api',
            time: Date.now(),
          },
        ],
        this.#log !== undefined,
      );
      if (!stored)
        throw new UserError('conflict', 'The trace has been deleted, or has newer feedback under this name.');
      return { turn: stored.turnId, positive: stored.isPositive };
    },
  };

  [Symbol.asyncDispose](): Promise<void> {
    return this.#exporting.stop();
  }

  async #exportSome(): Promise<void> {
    const { access, leases } = this.#pipeline;
    while (this.#log && !access.problem) {
      const due = await unexportedFeedback(access.database, Date.now() - WAIT_FOR_TURN_MS, EXPORTED_AT_ONCE);
      if (due.length === 0 || (leases && !(await leases.acquire(LEASE, 10 * EXPORT_EVERY_MS)))) return;
      const turns = await turnRecords(
        access.database,
        due.flatMap(({ turnId }) => turnId ?? []),
      );
      const entries = due.map((feedback) => ({ feedback, about: turns.find(({ id }) => id === feedback.turnId) }));
      await this.#log.append(encodeFeedback(entries));
      await markExported(access.database, due);
    }
  }
}
