import type { ClosedTurn } from '../../../assemble/assembler.ts';
import type { Config } from '../../../config/load.ts';
import { retainedPartitions, type LogSource } from '../../../log/retained.ts';
import { UserError } from '../../../model/errors.ts';
import type { TraceChooser } from '../../../otlp/decode.ts';
import { replayLeadMs, replayWindow } from '../../../pipeline/replay.ts';
import { deletionsAfter } from '../../../store/results/deletions.ts';
import { RESULTS } from '../../../store/results/schema.ts';
import { openStore } from '../../../store/store.ts';
import type { TimeWindow } from '../run.ts';

type Source = LogSource & Pick<Config, 'assembly' | 'store'>;

/** Kafka keeps a deleted trace's records, and so does for a while the log of a sidecar that shares its store. */
async function deletedTraces(config: Source): Promise<Set<string>> {
  if (!config.store) return new Set();
  await using store = await openStore(config);
  const deletions = await deletionsAfter(store.database(RESULTS), 0, Number.MAX_SAFE_INTEGER);
  return new Set(deletions.flatMap(({ traceId }) => traceId ?? []));
}

/**
 * The turns that closed within `window`, by the sidecar's clock, rebuilt from the retained log. A turn closes at one
 * moment, so windows that follow each other give each turn once, even one that is still open when a window ends.
 */
export async function* replayTurns(
  config: Source,
  window: TimeWindow,
  { choose, signal }: { choose?: TraceChooser; signal?: AbortSignal | undefined } = {},
): AsyncGenerator<ClosedTurn> {
  const from = Math.max(0, window.from - replayLeadMs(config.assembly));
  const deleted = await deletedTraces(config);
  try {
    for await (const entries of retainedPartitions(config, from, signal)) {
      for await (const closed of replayWindow(entries, { limits: config.assembly }, window, choose))
        if (!deleted.has(closed.turn.traceId)) yield closed;
    }
  } catch (error) {
    if (!(error instanceof UserError && error.code === 'no_data')) throw error;
    throw new UserError(
      'no_data',
      `No sidecar has received telemetry into ${config.data_dir}.`,
      "Send the agent's traces to `turnmark serve`, name a running sidecar with --project-endpoint, " +
        'or score saved OTLP files with `run start --traces PATH`.',
    );
  }
}
