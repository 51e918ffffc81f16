import type { Config } from '../../../../config/load.ts';
import type { EvalDefinition } from '../../../../config/sections/eval.ts';
import { historySchema, type HistoryConfig } from '../../../../config/sections/history-source.ts';

const DEFAULTS = historySchema.parse({});

const readsHistory = ({ source }: EvalDefinition): boolean => source?.type === 'app_insights';

export function historySettings(config: Config): HistoryConfig {
  return config.history ?? DEFAULTS;
}

export function historyDelayMs(config: Config): number {
  return historySettings(config).delay;
}

/** An eval that came through the API must not make the sidecar call Azure unless the config file says that it may. */
export function historyProblem(config: Config, definition: EvalDefinition): string | undefined {
  if (!readsHistory(definition) || config.history || config.evals.some(readsHistory)) return undefined;
  return 'The config does not allow reading from Application Insights. Add `history: {auth: managed_identity}` to turnmark.yaml.';
}
