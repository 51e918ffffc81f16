import type { z } from 'zod';
import type { JudgeConfig } from '../config/sections/judge.ts';
import type { LocalModels } from '../local-models/local-models.ts';
import type { UserError } from '../model/errors.ts';
import type { Outcome, Scale } from '../model/result.ts';
import type { Executor } from '../model/scorer.ts';
import type { Level, Turn } from '../model/turn.ts';
import type { Caller } from './client/judge-client.ts';
import type { ContentSafety } from './client/content-safety.ts';
import type { EvaluatorInfo } from './definition.ts';
import type { Judge } from './judge/judge.ts';

export type EvaluatorKind = 'check' | 'metric' | 'judge' | 'safety' | 'grader';

/** One evaluator that waits for one verdict on a turn. */
export interface TurnCaller extends Caller {
  /** The same for all of a turn's evaluators. */
  batch: object;
  separateCalls: boolean;
}

/** An evaluator as one eval has configured it. It is given turns with the eval's mapping applied. */
export interface PreparedEvaluator {
  scale: Scale;
  judgeModel: string | null;
  /** What can change its scores besides its version, parameters, mapping and model. */
  identity?: unknown;
  /** The fields that its own templates read, beyond its declared inputs. */
  reads?: string[];
  /** Whether a mapping may name inputs that it has not declared. */
  readsAnyField?: boolean;
  seesUnscorableTurns?: boolean;
  /** Whether it never shares a call, so that `separate_calls` makes no difference to it. */
  hasOwnCall?: boolean;
  /** Where `finish` runs, unless that is with the eval's judge. */
  executor?: Executor;
  /** Returns the outcome, or null if `finish` is needed. */
  start(turn: Turn): Outcome | null;
  finish?(turn: Turn, caller: TurnCaller): Promise<Outcome>;
}

/** What an eval gives each evaluator besides its own parameters. */
export interface Setup {
  level: Level;
  /** The threshold that the user set, if any. */
  threshold: number | undefined;
  config: JudgeConfig;
  /** Throws where no judge is configured. */
  judge(): Promise<{ judge: Judge; model: string }>;
  contentSafety(): Promise<ContentSafety>;
  /** Undefined where the caller has no models folder. */
  models: LocalModels | undefined;
  /** An error placed at one of its `initialization_parameters`. */
  error(parameter: string, message: string): UserError;
}

/** The one shape behind checks, metrics, judges, graders and custom evaluators. */
export interface Evaluator<Parameters = unknown> extends EvaluatorInfo {
  kind: EvaluatorKind;
  parameters: z.ZodType<Parameters>;
  prepare(parameters: Parameters, setup: Setup): Promise<PreparedEvaluator>;
}
