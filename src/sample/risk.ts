import { HOUR_MS, MINUTE_MS } from '../model/time.ts';
import type { Features } from './risk-features.ts';
import { RiskModel } from './risk-model.ts';

/** The "usual" model is a moving average of the current one, over about this period. */
const USUAL_MEMORY_MS = 12 * HOUR_MS;
/** No outbreak is reported before this, because the usual model is still learning. */
const WARM_UP = { verdicts: 500, minutes: 120 };
/** A turn counts as evidence only if its risk has risen this much. The pass rate's alert covers smaller drifts. */
const LEAST_RISE = { risk: 0.2, factor: 2 };
/**
 * The log-likelihood ratio that signals an outbreak. Evidence is capped at twice this, so that a recovery shows soon.
 */
const EVIDENCE = 11;
/**
 * The share of the evidence that is kept at each verdict. It decays faster during an outbreak, which keeps renewing it.
 */
const EVIDENCE_KEPT = { gathering: 0.998, active: 0.99 };

/** One kind of turn that has begun to fail, such as one topic, however little that moves the overall rate. */
export interface Outbreak {
  isActive: boolean;
  evidence: number;
  /**
   * Among the turns behind the evidence: how many were judged, how many failed, and how many would usually have failed.
   */
  judged: number;
  failed: number;
  expected: number;
}

export interface RiskState {
  model: string;
  usual: string;
  outbreak: Outbreak;
  verdicts: number;
  /** In how many minutes `usual` has followed the model, and when it last did. */
  minutes: number;
  followedAt: number;
}

const NO_OUTBREAK: Outbreak = { isActive: false, evidence: 0, judged: 0, failed: 0, expected: 0 };
const UNTRAINED: RiskState = { model: '', usual: '', outbreak: NO_OUTBREAK, verdicts: 0, minutes: 0, followedAt: 0 };

/**
 * What has been learned about which of an eval's turns fail. Beside the model it keeps a slow average of it, and
 * notices when the model explains the failures far better than that average does: something has then changed.
 * Both predict a turn before they learn from it, so picking suspicious turns is no evidence by itself.
 */
export class Risk {
  readonly #model: RiskModel;
  readonly #usual: RiskModel;
  readonly #progress: Omit<RiskState, 'model' | 'usual'>;

  constructor(saved: RiskState = UNTRAINED) {
    const { model, usual, outbreak, verdicts, minutes, followedAt } = saved;
    this.#model = new RiskModel(model);
    this.#usual = new RiskModel(usual);
    this.#progress = { outbreak, verdicts, minutes, followedAt };
  }

  get outbreak(): Outbreak {
    return this.#progress.outbreak;
  }

  of(features: Features): number {
    return this.#model.risk(features);
  }

  /**
   * Learns from a person's label or a user's feedback. Few turns get those, so they do not count toward an outbreak.
   */
  learnOpinion(features: Features, hasFailed: boolean): void {
    this.#model.learn(features, hasFailed);
  }

  learnVerdict(features: Features, hasFailed: boolean, now: number): void {
    const progress = this.#progress;
    const isWarm = ++progress.verdicts > WARM_UP.verdicts && progress.minutes > WARM_UP.minutes;
    if (isWarm) this.#weigh(features, hasFailed);
    this.#model.learn(features, hasFailed);
    const passedMs = Math.abs(now - progress.followedAt);
    // Freeze the usual model during an outbreak. Otherwise a lasting fault would become usual, and its alert would end.
    if (passedMs < MINUTE_MS || progress.outbreak.isActive) return;
    const share = Math.max(Math.min(passedMs, HOUR_MS) / USUAL_MEMORY_MS, 2 / (2 + progress.minutes++));
    this.#usual.follow(this.#model, isWarm ? share : 1);
    progress.followedAt = now;
  }

  save(): RiskState {
    return { model: this.#model.save(), usual: this.#usual.save(), ...this.#progress };
  }

  /** A cumulative sum (CUSUM) of how much better the model foresaw each verdict than the average did. */
  #weigh(features: Features, hasFailed: boolean): void {
    const [risk, usual] = [this.#model.risk(features), this.#usual.risk(features)];
    const next = { ...this.outbreak };
    next.evidence *= EVIDENCE_KEPT[next.isActive ? 'active' : 'gathering'];
    if (risk >= LEAST_RISE.risk && risk >= LEAST_RISE.factor * usual) {
      next.evidence = Math.min(
        next.evidence + Math.log(hasFailed ? risk / usual : (1 - risk) / (1 - usual)),
        2 * EVIDENCE,
      );
      next.judged++;
      next.failed += Number(hasFailed);
      next.expected += usual;
    }
    next.isActive = next.evidence >= (next.isActive ? EVIDENCE / 4 : EVIDENCE);
    this.#progress.outbreak = next.evidence > 0.1 ? next : NO_OUTBREAK;
  }
}
