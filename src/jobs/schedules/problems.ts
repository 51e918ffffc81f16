import type { Config } from '../../config/load.ts';
import { historyProblem } from '../runs/sources/history/settings.ts';
import type { Registered } from './registry.ts';
import type { Scheduler } from './scheduler.ts';

/** Why a schedule cannot run, or what went wrong in its last run on any sidecar. It lasts until a run goes well. */
export function problemOf(
  { definition, problem }: Registered<unknown>,
  config: Config,
  scheduler: Scheduler,
): string | undefined {
  const ofLastRun = scheduler.allProgress(definition.name).find((progress) => progress.problem)?.problem;
  return problem ?? historyProblem(config, definition) ?? ofLastRun;
}
