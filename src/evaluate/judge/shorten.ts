import type { Outcome } from '../../model/result.ts';

/** About four ASCII characters to a token, two for other alphabets, and one for Chinese, Japanese and Korean. */
export function estimateTokens(text: string): number {
  return Math.ceil(text.length / 4 + (Buffer.byteLength(text) - text.length) / 3);
}

/** Keeps the start and the end, where requests and conclusions are. */
export function cutMiddle(text: string, tokens: number): string {
  const kept = Math.floor((text.length * tokens) / estimateTokens(text) / 2);
  if (!(2 * kept < text.length)) return text;
  return `${text.slice(0, kept)}\n[${text.length - 2 * kept} characters omitted]\n${text.slice(text.length - kept)}`.toWellFormed();
}

export function noteShortening(outcome: Outcome, shortened: string[]): Outcome {
  if (outcome.status !== 'scored' || shortened.length === 0) return outcome;
  const explanation = `${outcome.explanation} (The turn was too long for the judge; shortened: ${shortened.join(', ')}.)`;
  return { ...outcome, explanation, details: { ...outcome.details, shortened } };
}
