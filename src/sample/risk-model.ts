import { WEIGHT_COUNT, type Features } from './risk-features.ts';

/** About one turn in twenty fails, until the verdicts say otherwise. */
const BASE_LOG_ODDS = -3;
/** Each time that a feature is seen, this much of what was known about it is forgotten, so that changes are followed. */
const FORGETTING = 0.005;

const logistic = (logOdds: number): number => 1 / (1 + Math.exp(-logOdds));

/**
 * The chance that the judge will fail a turn: a logistic regression that learns from one verdict at a time.
 * Each weight has a variance as well as a mean, so a rare word learns quickly and a common one slowly.
 * The turns that it learns from need no weights, since they were picked by their features alone.
 */
export class RiskModel {
  /** The means, and then the variances. */
  readonly #numbers = new Float32Array(2 * WEIGHT_COUNT).fill(1, WEIGHT_COUNT);

  /** Restores what `save` returned. Any other text starts a new model. */
  constructor(saved: string) {
    const bytes = Buffer.from(saved, 'base64');
    if (bytes.length === this.#numbers.byteLength) new Uint8Array(this.#numbers.buffer).set(bytes);
  }

  save(): string {
    return Buffer.from(this.#numbers.buffer).toString('base64');
  }

  risk(features: Features): number {
    return this.#predict(features).risk;
  }

  learn(features: Features, hasFailed: boolean): void {
    const numbers = this.#numbers;
    const { risk, variance } = this.#predict(features);
    const curvature = risk * (1 - risk);
    const damping = 1 + variance * curvature;
    for (const [at, index] of features.indexes.entries()) {
      const gain = numbers[WEIGHT_COUNT + index]! * features.values[at]!;
      const mean = numbers[index]! + (gain * (Number(hasFailed) - risk)) / damping;
      const narrowed = numbers[WEIGHT_COUNT + index]! - (gain * gain * curvature) / damping;
      numbers[index] = mean * (1 - FORGETTING / 2);
      numbers[WEIGHT_COUNT + index] = narrowed + (1 - narrowed) * FORGETTING;
    }
  }

  /** Moves a `share` of the way to what `other` has learned. */
  follow(other: RiskModel, share: number): void {
    const [own, others] = [this.#numbers, other.#numbers];
    for (let index = 0; index < own.length; index++) own[index]! += share * (others[index]! - own[index]!);
  }

  #predict({ prior, indexes, values }: Features): { risk: number; variance: number } {
    let logOdds = BASE_LOG_ODDS + prior;
    let variance = 0;
    for (let at = 0; at < indexes.length; at++) {
      logOdds += this.#numbers[indexes[at]!]! * values[at]!;
      variance += this.#numbers[WEIGHT_COUNT + indexes[at]!]! * values[at]! ** 2;
    }
    // Uncertainty pulls the risk toward a half, so that a kind of turn that has never been judged gets sampled.
    return { risk: logistic(logOdds / Math.sqrt(1 + (Math.PI * variance) / 8)), variance };
  }
}
