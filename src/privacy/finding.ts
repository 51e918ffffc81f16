export type PersonalKind = 'email' | 'phone' | 'card' | 'iban' | 'ssn';
export type SecretKind = 'api_key' | 'token' | 'private_key' | 'connection_string' | 'password';

export interface Finding<Kind = PersonalKind | SecretKind> {
  kind: Kind;
  start: number;
  end: number;
  /** The value in a normal form, which is the same however it was written. */
  identity: string;
}

/** In text order. Of two that overlap, the earlier stays, and of two that start together the one listed first. */
export function withoutOverlaps<Kind>(findings: Finding<Kind>[]): Finding<Kind>[] {
  if (findings.length < 2) return findings;
  const kept: Finding<Kind>[] = [];
  for (const finding of findings.toSorted((a, b) => a.start - b.start)) {
    const last = kept.at(-1);
    if (!last || finding.start >= last.end) kept.push(finding);
    else if (finding.end > last.end) kept[kept.length - 1] = { ...last, end: finding.end };
  }
  return kept;
}

/** `matchAll` without its copy of the pattern, which costs more than searching a short text. */
export function matchesOf(pattern: RegExp, text: string): RegExpExecArray[] {
  const matches: RegExpExecArray[] = [];
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) matches.push(match);
  return matches;
}

export function textBefore(text: string, index: number, length: number): string {
  return text.slice(Math.max(0, index - length), index);
}
