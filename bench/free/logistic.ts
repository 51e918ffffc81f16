import { logOdds } from '../../src/evaluate/checks/claims/risk.ts';

const STEPS = 4000;

interface Example {
  features: number[];
  isBad: boolean;
  /** Log odds that are already known. */
  offset?: number;
}

/** A bias and a weight for each feature, by gradient descent with momentum, with a penalty on large weights. */
export function fitLogistic(rows: Example[], penalty: number = 1): number[] {
  let weights = [0, ...rows[0]!.features.map(() => 0)];
  let moves = weights;
  for (let step = 0; step < STEPS; step++) {
    const slopes = weights.map((weight, index) => (index === 0 ? 0 : penalty * weight));
    for (const { features, isBad, offset = 0 } of rows) {
      const error = 1 / (1 + Math.exp(-offset - logOdds(weights, features))) - Number(isBad);
      slopes[0]! += error;
      for (let index = 0; index < features.length; index++) slopes[index + 1]! += error * features[index]!;
    }
    moves = moves.map((move, index) => 0.95 * move - (0.1 * slopes[index]!) / rows.length);
    weights = weights.map((weight, index) => weight + moves[index]!);
  }
  return weights;
}

/** `weights` with the bias at which a `share` of the good answers' `risks` lie above 0. */
export function failing(share: number, weights: number[], risks: number[]): number[] {
  const cut = risks.toSorted((a, b) => b - a)[Math.floor(share * risks.length)]! + 0.01;
  return weights.with(0, weights[0]! - cut);
}
