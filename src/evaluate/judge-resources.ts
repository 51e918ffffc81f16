import type { JudgeConfig } from '../config/sections/judge.ts';
import type { Usage } from '../model/result.ts';
import type { ContentSafety } from './client/content-safety.ts';
import type { Judge } from './judge/judge.ts';

/** Told of each paid call. `judgeKey` is `judge` or `judges.NAME`. */
export type UsageListener = (usage: Usage, judgeKey: string) => void;

/** One configured judge's clients, each loaded when an eval first needs it. */
export class JudgeResources {
  readonly key: string;
  readonly config: JudgeConfig;
  readonly #onUsage: UsageListener | undefined;
  #judge: Promise<Judge> | undefined;
  #contentSafety: Promise<ContentSafety> | undefined;

  constructor(key: string, config: JudgeConfig, onUsage: UsageListener | undefined) {
    this.key = key;
    this.config = config;
    this.#onUsage = onUsage;
  }

  /** There is no default endpoint, since a key must go only where it was meant to. */
  missingSetting(model: string | undefined): string | undefined {
    const missing = [this.config.base_url ? [] : 'base_url', model ? [] : 'model'].flat();
    if (missing.length === 0) return undefined;
    const inFile = `Set ${missing.map((name) => `${this.key}.${name}`).join(' and ')} in turnmark.yaml`;
    const variables = missing.map((name) => `TURNMARK_JUDGE_${name.toUpperCase()}`).join(' and ');
    return this.key === 'judge' ? `${inFile}, or ${variables}.` : `${inFile}.`;
  }

  judge(): Promise<Judge> {
    return (this.#judge ??= import('./judge/judge.ts').then(
      ({ Judge }) => new Judge(this.config, this.key, (usage) => this.#onUsage?.(usage, this.key)),
    ));
  }

  contentSafety(): Promise<ContentSafety> {
    return (this.#contentSafety ??= import('./client/content-safety.ts').then(
      ({ ContentSafety }) => new ContentSafety(this.config.content_safety!, this.config, this.key),
    ));
  }

  async close(): Promise<void> {
    (await this.#judge)?.client.close();
    (await this.#contentSafety)?.close();
  }
}
