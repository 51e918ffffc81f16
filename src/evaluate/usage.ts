import type { Usage } from '../model/result.ts';

export const NO_USAGE: Usage = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    cachedInputTokens: a.cachedInputTokens + b.cachedInputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
  };
}

/** Share number `index` of `count`, in whole tokens that add up to `usage`. */
export function shareOf(usage: Usage, index: number, count: number): Usage {
  const share = (tokens: number): number => Math.floor((tokens + index) / count);
  return {
    inputTokens: share(usage.inputTokens),
    cachedInputTokens: share(usage.cachedInputTokens),
    outputTokens: share(usage.outputTokens),
  };
}
