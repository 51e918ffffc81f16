// Numbers as messages and tables show them.

/** Shows 100% or 0% only when that is exact, so that one failure in a million still shows. */
export function formatPercent(rate: number | null): string {
  if (rate === null) return '-';
  const isBetween = rate > 1e-9 && rate < 1 - 1e-9;
  return `${(isBetween ? Math.min(99.9, Math.max(0.1, rate * 100)) : rate * 100).toFixed(1)}%`;
}

/** A change in a rate, in percentage points. */
export function formatPoints(change: number): string {
  return `${change > 0 ? '+' : ''}${(change * 100).toFixed(1)}`;
}

export function formatScore(score: number | null): string {
  return score === null ? '-' : String(Number(score.toFixed(3)));
}

export function formatCount(count: number): string {
  return count.toLocaleString('en');
}

/** The text that follows a count of tokens, as in `1,200 tokens ($0.006)`. Empty if the judge has no prices. */
export function formatCost(dollars: number | undefined): string {
  if (dollars === undefined) return '';
  return ` ($${dollars >= 0.1 ? dollars.toFixed(2) : dollars.toLocaleString('en', { maximumSignificantDigits: 2 })})`;
}

/** How many groups a chart shows by name: as many as have colours that can be told apart. */
export const MOST_GROUPS = 6;
