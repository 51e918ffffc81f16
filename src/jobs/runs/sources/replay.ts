import { Assembler, type ClosedTurn } from '../../../assemble/assembler.ts';
import type { Config } from '../../../config/load.ts';
import { UserError } from '../../../model/errors.ts';
import type { LogEntry } from '../../../model/log.ts';
import { appRecords, type TraceChooser } from '../../../otlp/decode.ts';
import { readRetained } from '../../../log/sqlite/retained.ts';
import { paced } from '../paced.ts';
import type { TimeWindow } from '../run.ts';

/** Far enough back to see the start of a turn that waited for a tool, and for any cut-off trace to have timed out. */
export function replayLeadMs(limits: Config['assembly']): number {
  return 2 * limits.tool_wait + limits.late_wait;
}

type Source = Pick<Config, 'data_dir' | 'assembly' | 'kafka' | 'directory'>;

/** Each partition's entries in turn. A trace lies in one, so they can be replayed apart. */
async function* partitionsOf(
  config: Source,
  range: TimeWindow,
  signal?: AbortSignal,
): AsyncGenerator<AsyncIterable<LogEntry>> {
  if (config.kafka)
    yield* (await import('../../../log/kafka/retained.ts')).readRetainedPartitions(config, range, signal);
  else yield paced(readRetained(config.data_dir, range), signal);
}

async function* replayPartition(
  entries: AsyncIterable<LogEntry>,
  limits: Config['assembly'],
  window: TimeWindow,
  choose: TraceChooser | undefined,
): AsyncGenerator<ClosedTurn> {
  const assembler = new Assembler({ limits });
  let isWithin = false;
  function* closeBefore(time: number): Generator<ClosedTurn> {
    if (!isWithin) assembler.closeDue(Math.min(time, window.from) - 1);
    isWithin = window.from < time;
    if (isWithin) yield* assembler.closeDue(time - 1);
  }

  for await (const { offset, receivedAt, payload } of entries) {
    yield* closeBefore(receivedAt);
    assembler.add(appRecords(payload, choose), { offset, now: receivedAt });
  }
  yield* closeBefore(window.to);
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
  try {
    for await (const entries of partitionsOf(config, { from, to: window.to }, signal))
      yield* replayPartition(entries, config.assembly, window, choose);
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
