import type { EvalDefinition } from '../config/sections/eval.ts';
import type { LocalModels } from '../local-models/local-models.ts';
import { UserError } from '../model/errors.ts';
import type { JsonObject } from '../model/json.ts';
import type { Usage } from '../model/result.ts';
import type { Scorer } from '../model/scorer.ts';
import { JudgeFailure } from './client/failure.ts';
import { compileEntries, type CompileOptions } from './compile.ts';
import { Resources, type EvaluatorsOptions } from './resources.ts';
import { createScorer } from './scorer.ts';
import { addUsage, NO_USAGE } from './usage.ts';

export interface CompletionRequest {
  /** `judge` unless given, or `judges.NAME`. */
  judgeKey?: string;
  model?: string;
  system: string;
  user: string;
  schema: JsonObject;
  maxTokens: number;
  temperature?: number;
  signal?: AbortSignal;
}

export interface Evaluators extends AsyncDisposable {
  readonly models: LocalModels | undefined;
  /** Throws a UserError for an unknown evaluator, parameter, level or mapping, or a missing judge. */
  compile(definition: EvalDefinition, options: CompileOptions): Promise<Scorer>;
  /** One structured-output call, never cached. Throws a UserError, whose code is an `ErrorCause`, on failure. */
  complete(request: CompletionRequest): Promise<{ value: unknown; usage: Usage }>;
  /** Aborts what is still waiting, and ends the users' own evaluators. */
  close(): Promise<void>;
}

/** One per process: it holds each judge's client, limiter and cache. */
export function createEvaluators(options: EvaluatorsOptions): Evaluators {
  const resources = new Resources(options);
  const closing = new AbortController();

  async function close(): Promise<void> {
    closing.abort();
    await resources.close();
  }

  return {
    models: resources.models,

    async compile(definition, compileOptions) {
      const entries = await compileEntries(definition, compileOptions, resources);
      return createScorer(entries, definition.separate_calls ?? false, closing.signal);
    },

    async complete({ judgeKey = 'judge', model: given, system, user, schema, maxTokens, temperature = 0, signal }) {
      const judge = resources.judges.get(judgeKey)!;
      const model = given ?? judge.config.model;
      const lacking = judge.missingSetting(model);
      if (lacking) throw new UserError('invalid_config', 'This needs a model.', lacking);
      const { client } = await judge.judge();
      const messages = [
        { role: 'system' as const, content: system },
        { role: 'user' as const, content: user },
      ];
      let usage = NO_USAGE;
      const caller = {
        signal: AbortSignal.any(signal ? [signal, closing.signal] : [closing.signal]),
        deadline: undefined,
        spend: (spent: Usage) => void (usage = addUsage(usage, spent)),
      };
      try {
        const request = { model: model!, messages, schema, maxTokens, temperature, statesSchema: true };
        const value = await client.complete(request, caller);
        return { value, usage };
      } catch (error) {
        throw error instanceof JudgeFailure ? new UserError(error.cause, error.message) : error;
      }
    },

    close,
    [Symbol.asyncDispose]: close,
  };
}
