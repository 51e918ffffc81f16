import type { z } from 'zod';
import type { InstalledModel, Task } from '../local-models/installed.ts';
import type { LocalModels } from '../local-models/local-models.ts';
import type { Outcome, Scale } from '../model/result.ts';
import type { Level, Turn } from '../model/turn.ts';

/** What every evaluator says of itself, for validation, `evaluator list` and the reference page. */
export interface EvaluatorInfo {
  /** Without `builtin.`. */
  name: string;
  /** Raised whenever the same turn could get another score. */
  version: string;
  summary: string;
  /** Under Foundry's names: `query`, `response`, `ground_truth` and so on. A turn that lacks a required one is skipped. */
  inputs: { required: string[]; optional: string[] };
  levels: Level[];
  /** With the default threshold. */
  scale: Scale;
}

export type ScoreFunction = (turn: Turn) => Outcome;

/** How an evaluator scores with a local model. */
export interface ModelScoring {
  /** Returns the outcome, or null if the model is needed. */
  start(turn: Turn): Outcome | null;
  finish(turn: Turn): Promise<Outcome>;
}

/** What takes the place of a code evaluator's `prepare` once the user has pulled a model for `task`. */
export interface WithModel<Parameters> {
  task: Task;
  /** Undefined where these parameters have no use for the model. */
  prepare(
    parameters: Parameters,
    threshold: number | undefined,
    models: LocalModels,
    model: InstalledModel,
  ): ModelScoring | undefined;
}

/** An evaluator that needs no model and answers at once. */
export interface CodeEvaluator<Parameters = unknown> extends EvaluatorInfo {
  /** Its own `initialization_parameters`. The scorer handles `threshold`, `model` and the other shared ones. */
  parameters: z.ZodType<Parameters>;
  /** Whether it also scores a turn that has a `skip`. Other evaluators skip such a turn. */
  seesUnscorableTurns?: boolean;
  /** Derives from the parameters a pass mark given under another name, and the fields that the templates read. */
  resolve?(parameters: Parameters): { threshold?: number; reads?: string[] };
  /** Called once per eval, which is the time to load a heavy library. `threshold` is the user's, where one is set. */
  prepare(parameters: Parameters, threshold: number | undefined): ScoreFunction | Promise<ScoreFunction>;
  withModel?: WithModel<Parameters>;
}

/** The user's own code, running outside this thread. */
export interface ExternalEvaluator extends EvaluatorInfo {
  /** Never rejects: a throw, a crash or a timeout is an errored outcome. */
  score(turn: Turn, parameters: Record<string, unknown>, threshold: number): Promise<Outcome>;
  close(): Promise<void>;
}

export function meetsThreshold(
  score: number,
  { direction, threshold }: Pick<Scale, 'direction' | 'threshold'>,
): boolean {
  return direction === 'increase' ? score >= threshold : score <= threshold;
}
