import type { Config } from '../../config/load.ts';
import type { Evaluators } from '../../evaluate/evaluators.ts';
import type { Usage } from '../../model/result.ts';
import type { RunStore } from './store/store.ts';
import type { Task } from './store/tasks.ts';

/** Bounds what a run that nobody asked for, such as a schedule's, spends on the judge. */
export interface JudgeGate {
  admits(position: number, total: number): boolean;
  onUsage(usage: Usage): void;
}

/** What a run or a job works with. It changes `task.progress` and `task.content` in place. */
export interface Work {
  config: Config;
  store: RunStore;
  task: Task;
  evaluators: Evaluators;
  signal: AbortSignal;
  /** Stores the task's progress together with whatever `write` stores. A failure aborts `signal`. */
  save: (write?: () => void) => void;
  gate?: JudgeGate | undefined;
}
