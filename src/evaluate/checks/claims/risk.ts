// How likely it is that an answer's wording goes beyond its sources, in log odds. Above 0 it fails by default.
import type { Analysis, Claim } from './analysis.ts';
import { BY_AMOUNT, BY_SENTENCE, BY_SHARE } from './weights.ts';

/** In an answer of so few words, one wrong word is the whole fault. */
const SHORT_WORDS = 30;
/** Added to a count of words, so that one new word of two is not yet half. */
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

export function amountFeatures(statements: Claim[]): number[] {
  let [allNew, mostNovel, longestRun] = [0, 0, 0];
  for (const { words, newWords, newPairs, longestNewRun } of statements) {
    allNew += newWords;
    mostNovel = Math.max(mostNovel, (newWords + newPairs) / 2 / (words + SMOOTHING));
    longestRun = Math.max(longestRun, longestNewRun);
  }
  return [Math.log1p(allNew), mostNovel, Math.log1p(longestRun)];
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

/**
 * The mean of two estimates, from the answer as a whole and from its sentences, which varies less than either. Both are
 * fitted on long answers, so an answer that is mostly new keeps the risk of its share.
 */
export function riskOf(statements: Claim[]): number {
  const byShare = logOdds(BY_SHARE, shareFeatures(statements));
  const whole = Math.max(logOdds(BY_AMOUNT, amountFeatures(statements)), byShare);
  return Math.max(byShare, (whole + riskOfAny(statements.map((claim) => sentenceRisk(claim)))) / 2);
}

/** How far an answer's risk moves when `evidence`, in log odds, is added to that of some of its sentences. */
export function riskAddedBy(evidence: Map<Claim, number>, statements: Claim[]): number {
  const risks = statements.map((claim) => sentenceRisk(claim));
  return riskOfAny(statements.map((claim, index) => risks[index]! + (evidence.get(claim) ?? 0))) - riskOfAny(risks);
}
