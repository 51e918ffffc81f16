import type { EvaluatorDeclaration } from '../config/sections/evaluators.ts';
import type { JudgeConfig } from '../config/sections/judge.ts';
import { canonicalJson } from '../model/json.ts';
import type { Usage } from '../model/result.ts';
import type { ContentSafety } from './client/content-safety.ts';
import type { Evaluator } from './evaluator.ts';
import type { LoadedEvaluator } from './external/load.ts';
import type { Judge } from './judge/judge.ts';

/** What all evals of a process share. Each is loaded when an eval first needs it. */
export class Resources {
  readonly config: JudgeConfig;
  readonly #onUsage: ((usage: Usage) => void) | undefined;
  readonly #externals = new Map<string, Promise<LoadedEvaluator>>();
  #judge: Promise<Judge> | undefined;
  #contentSafety: Promise<ContentSafety> | undefined;

  constructor(config: JudgeConfig, onUsage: ((usage: Usage) => void) | undefined) {
    this.config = config;
    this.#onUsage = onUsage;
  }

  /** There is no default endpoint, since a key must go only where it was meant to. */
  missingJudgeSetting(model: string | undefined): string | undefined {
    const missing = [this.config.base_url ? [] : 'base_url', model ? [] : 'model'].flat();
    if (missing.length === 0) return undefined;
    const keys = missing.map((key) => `judge.${key}`).join(' and ');
    return `Set ${keys} in turnmark.yaml, or ${missing.map((key) => `TURNMARK_JUDGE_${key.toUpperCase()}`).join(' and ')}.`;
  }

  judge(): Promise<Judge> {
    return (this.#judge ??= import('./judge/judge.ts').then(
      ({ Judge }) => new Judge(this.config, 'judge', this.#onUsage),
    ));
  }

  contentSafety(): Promise<ContentSafety> {
    return (this.#contentSafety ??= import('./client/content-safety.ts').then(
      ({ ContentSafety }) => new ContentSafety(this.config.content_safety!, this.config, 'judge'),
    ));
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
      // An earlier version is not closed, since it stays in use if the rest of the edit is refused.
      for (const earlier of this.#externals.values()) {
        earlier.then((loaded) => loaded.name === declaration.name && loaded.releaseIdle()).catch(() => {});
      }
      const loading = loadExternalEvaluator(declaration, code);
      this.#externals.set(key, loading);
      // The user may mend the file and try again.
      loading.catch(() => this.#externals.delete(key));
    }
    return ownCodeEvaluator(await this.#externals.get(key)!);
  }

  async close(): Promise<void> {
    (await this.#judge)?.client.close();
    (await this.#contentSafety)?.close();
    await Promise.allSettled([...this.#externals.values()].map(async (external) => (await external).close()));
  }
}
