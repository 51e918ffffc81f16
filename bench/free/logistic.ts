import { logOdds } from '../../src/evaluate/checks/claims/score.ts';

const STEPS = 20_000;

/** A bias and a weight for each feature, by gradient descent, with a penalty on large weights. */
export function fitLogistic(rows: { features: number[]; isBad: boolean }[]): number[] {
  let weights = [0, ...rows[0]!.features.map(() => 0)];
  for (let step = 0; step < STEPS; step++) {
    const slopes = weights.map((weight, index) => (index === 0 ? 0 : weight / 2));
    for (const { features, isBad } of rows) {
      const error = 1 / (1 + Math.exp(-logOdds(weights, features))) - Number(isBad);
      for (const [index, value] of [1, ...features].entries()) slopes[index]! += error * value;
    }
    weights = weights.map((weight, index) => weight - (0.3 * slopes[index]!) / rows.length);
  }
  return weights;
}

/** `weights` with the bias at which a `share` of the good answers' features lie above 0. */
export function failing(share: number, weights: number[], good: number[][]): number[] {
  const odds = good.map((features) => logOdds(weights, features)).toSorted((a, b) => b - a);
  const cut = odds[Math.floor(share * odds.length)]! + 0.01;
  return weights.with(0, weights[0]! - cut).map((weight) => Number(weight.toFixed(2)));
}
