import type { Evaluation } from '../api/evaluate.ts';

/** An entry of an eval's `evaluators`. A name alone is short for `{evaluator: NAME}`, and may leave out `builtin.`. */
export type EvaluatorChoice =
  | string
  | {
      evaluator: string;
      name?: string;
      initialization_parameters?: Record<string, unknown>;
      data_mapping?: Record<string, string>;
    };

export interface EvaluateOptions {
  /** The config file. By default `./turnmark.yaml` if it is there, with the `TURNMARK_JUDGE_*` variables. */
  config?: string;
  /** An entry of the config's `judges`, or a judge's own settings under the keys of `judge`. */
  judge?: string | { base_url: string; model: string; api_key?: string; [key: string]: unknown };
  /** Another model on the judge's endpoint. */
  judge_model?: string;
  evaluation_level?: 'turn' | 'conversation';
  /** Lets a row pass that some evaluators do not apply to, provided that another passed it. */
  allow_inapplicable?: boolean;
  signal?: AbortSignal;
}

/**
 * Scores one row in this process. It has `passed` only where every evaluator scored it and passed it.
 * Rejects with a `TurnmarkError` for a mistake in the row, the evaluators or the config.
 */
export async function evaluate(
  row: object,
  evaluators: EvaluatorChoice[],
  options: EvaluateOptions = {},
): Promise<Evaluation> {
  // Loaded now, so that an evaluator module pays nothing for importing this package.
  return (await import('./in-process.ts')).evaluateInProcess(row, evaluators, options);
}
