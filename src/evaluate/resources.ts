import type { EvaluatorDeclaration } from '../config/sections/evaluators.ts';
import { judgesByKey, type Judges } from '../config/sections/judge.ts';
import type { ModelsConfig } from '../config/sections/models.ts';
import { LocalModels } from '../local-models/local-models.ts';
import { canonicalJson } from '../model/json.ts';
import type { Evaluator } from './evaluator.ts';
import type { LoadedEvaluator } from './external/load.ts';
import { JudgeResources, type UsageListener } from './judge-resources.ts';

/** The settings that evaluators need. A whole `Config` satisfies this type. */
export interface EvaluatorsOptions extends Judges {
  models?: ModelsConfig;
  onUsage?: UsageListener;
}

/** What all evals of a process share. Each is loaded when an eval first needs it. */
export class Resources {
  /** By config key: `judge` or `judges.NAME`. */
  readonly judges: ReadonlyMap<string, JudgeResources>;
  readonly models: LocalModels | undefined;
  readonly #externals = new Map<string, Promise<LoadedEvaluator>>();

  constructor(options: EvaluatorsOptions) {
    this.models = options.models && new LocalModels(options.models);
    const judges = [...judgesByKey(options)];
    this.judges = new Map(judges.map(([key, config]) => [key, new JudgeResources(key, config, options.onUsage)]));
  }

  async custom(declaration: EvaluatorDeclaration): Promise<Evaluator> {
    if (declaration.module === undefined && declaration.command === undefined) {
      const { definedEvaluator } = await import('./custom/definition-file.ts');
      return definedEvaluator(declaration);
    }
    const { ownCodeEvaluator } = await import('./custom/own-code.ts');
    const { loadExternalEvaluator } = await import('./external/load.ts');
    const { CodeFiles } = await import('./external/code-files.ts');
    const code = new CodeFiles(declaration);
    const key = canonicalJson([declaration, code.hash]);
    if (!this.#externals.has(key)) {
      // Do not close an earlier version, because it stays in use if the rest of the config edit is refused.
      for (const earlier of this.#externals.values()) {
        earlier.then((loaded) => loaded.name === declaration.name && loaded.releaseIdle()).catch(() => {});
      }
      const loading = loadExternalEvaluator(declaration, code);
      this.#externals.set(key, loading);
      // Do not cache a failure, because the user may fix the file and try again.
      loading.catch(() => this.#externals.delete(key));
    }
    return ownCodeEvaluator(await this.#externals.get(key)!);
  }

  async close(): Promise<void> {
    this.models?.close();
    for (const judge of this.judges.values()) await judge.close();
    await Promise.allSettled([...this.#externals.values()].map(async (external) => (await external).close()));
  }
}
