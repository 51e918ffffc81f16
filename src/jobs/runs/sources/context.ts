import type { Config } from '../../../config/load.ts';
import type { EvalDefinition } from '../../../config/sections/eval.ts';
import type { TestTraceIds } from '../../../model/test-trace.ts';
import type { ConversationStarts, RunWindow } from '../run.ts';

export interface SourceContext {
  config: Config;
  definition: EvalDefinition;
  /** A schedule's window, which stands in for the source's own. */
  window?: RunWindow | undefined;
  /** The traces to leave out because runs sent them as tests. */
  tests?: TestTraceIds | undefined;
  /** When the run was started. */
  now: number;
  signal?: AbortSignal;
  /** Adds a note to the run, such as why there are no turns. It must not hold conversation text. */
  note(text: string): void;
  /** Told which conversations are left to a schedule's next window. */
  leaveOpen?(conversations: ConversationStarts): void;
}
