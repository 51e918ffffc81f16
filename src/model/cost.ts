import type { Usage } from './result.ts';

/** Dollars per million tokens. */
export interface Prices {
  input: number;
  cached_input?: number | undefined;
  output: number;
}

export function tokensOf({ inputTokens, outputTokens }: Usage): number {
  return inputTokens + outputTokens;
}

export function dollarsOf(
  { inputTokens, cachedInputTokens, outputTokens }: Usage,
  prices: Prices | undefined,
): number | undefined {
  if (!prices) return undefined;
  const { input, cached_input: cached = input, output } = prices;
  return ((inputTokens - cachedInputTokens) * input + cachedInputTokens * cached + outputTokens * output) / 1e6;
}
