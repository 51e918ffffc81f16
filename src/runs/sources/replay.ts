import { Assembler, type ClosedTurn } from '../../assemble/assembler.ts';
import type { Config } from '../../config/load.ts';
import { UserError } from '../../model/errors.ts';
import { appRecords, type TraceChooser } from '../../otlp/decode.ts';
import { readRetained } from '../../store/log/retained.ts';
import type { TimeWindow } from '../run.ts';
import { paced } from '../work.ts';

/** Far enough back to see the start of a turn that waited for a tool, and for any cut-off trace to have timed out. */
export function replayLeadMs(limits: Config['assembly']): number {
  return 2 * limits.tool_wait + limits.late_wait;
}

/**
 * The turns that closed within `window`, by the sidecar's clock, rebuilt from the retained log. A turn closes at one
 * moment, so windows that follow each other give each turn once, even one that is still open when a window ends.
 */
export async function* replayTurns(
  { data_dir, assembly: limits }: Pick<Config, 'data_dir' | 'assembly'>,
  window: TimeWindow,
  { choose, signal }: { choose?: TraceChooser; signal?: AbortSignal | undefined } = {},
): AsyncGenerator<ClosedTurn> {
  const assembler = new Assembler({ limits });
  let isWithin = false;
  function* closeBefore(time: number): Generator<ClosedTurn> {
    if (!isWithin) assembler.closeDue(Math.min(time, window.from) - 1);
    isWithin = window.from < time;
    if (isWithin) yield* assembler.closeDue(time - 1);
  }

  const from = Math.max(0, window.from - replayLeadMs(limits));
  try {
    for await (const { offset, receivedAt, payload } of paced(
      readRetained(data_dir, { from, to: window.to }),
      signal,
    )) {
      yield* closeBefore(receivedAt);
      assembler.add(appRecords(payload, choose), { offset, now: receivedAt });
    }
  } catch (error) {
    if (!(error instanceof UserError && error.code === 'no_data')) throw error;
    throw new UserError(
      'no_data',
      `No sidecar has received telemetry into ${data_dir}.`,
      "Send the agent's traces to `turnmark serve`, name a running sidecar with --project-endpoint, " +
        'or score saved OTLP files with `run start --traces PATH`.',
    );
  }
  yield* closeBefore(window.to);
}
