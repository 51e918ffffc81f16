// How likely it is that an answer's wording goes beyond its sources, in log odds. Above 0 it fails by default.
import type { Analysis, Claim } from './analysis.ts';
import { BY_SENTENCE, BY_SHARE } from './weights.ts';

/** In an answer of so few words, one wrong word is the whole fault. */
const SHORT_WORDS = 30;
/** Added to a count of words, so that one new word of two is not yet half of an answer. */
const SMOOTHING = 3;
/** At 1, the sentences' odds would add up. Above it, one bad sentence counts for more than many doubtful ones. */
const SHARPNESS = 1.5;
/** No wording proves an answer right. */
const LEAST_RISK = -4;

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

export function logOdds([bias, ...weights]: number[], features: number[]): number {
  return weights.reduce((total, weight, index) => total + weight * features[index]!, bias!);
}

/** The statements whose wording can be compared with the sources. */
export function comparedIn({ claims, limit }: Analysis): Claim[] {
  return limit ? [] : claims.filter(({ isStatement }) => isStatement);
}

export function isShort(statements: Claim[]): boolean {
  return sum(statements.map(({ words }) => words)) <= SHORT_WORDS;
}

export function sentenceFeatures({ newWords, longestNewRun, newPairs, words }: Claim): number[] {
  return [Math.log1p(newWords), Math.log1p(longestNewRun), Math.log1p(newPairs), Math.log1p(words)];
}

export function shareFeatures(statements: Claim[]): number[] {
  return [sum(statements.map(({ newWords }) => newWords)) / (sum(statements.map(({ words }) => words)) + SMOOTHING)];
}

/** A copied sentence has none, so that no answer fails by its length alone. */
export function sentenceRisk(claim: Claim, weights: number[] = BY_SENTENCE): number {
  return claim.newWords + claim.newPairs === 0 ? -Infinity : logOdds(weights, sentenceFeatures(claim));
}

/** The risk that any of several sentences is unsupported. */
export function riskOfAny(risks: number[]): number {
  return Math.log(sum([LEAST_RISK, ...risks].map((risk) => Math.exp(SHARPNESS * risk)))) / SHARPNESS;
}

/** `evidence` is what a model adds to the log odds of the sentences that it has read. */
export function riskOf(statements: Claim[], evidence?: Map<Claim, number>): number {
  const risk = riskOfAny(statements.map((claim) => sentenceRisk(claim) + (evidence?.get(claim) ?? 0)));
  return isShort(statements) ? Math.max(risk, logOdds(BY_SHARE, shareFeatures(statements))) : risk;
}
