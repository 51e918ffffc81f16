// Numbers as messages and tables show them.

export function formatPercent(rate: number | null): string {
  return rate === null ? '-' : `${(rate * 100).toFixed(1)}%`;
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
