import { qualityRuleSchema, type AlertsConfig, type EvalAlerts } from '../config/sections/alerts.ts';
import type { Outbreak } from '../sample/risk.ts';
import {
  readCoverage,
  readFailing,
  readOutbreak,
  readQuality,
  readTraffic,
  type AlertKind,
  type Reading,
  type Sample,
  type Subject,
  type TallyOf,
} from './rules.ts';

export interface Alert {
  kind: AlertKind;
  /** Null where the alert is about the sidecar. `subject` then has the config key of the part at fault. */
  evalName: string | null;
  evaluator: string | null;
  subject?: string;
  /** A skip reason or a cause of error. */
  cause?: string | undefined;
  state: 'firing' | 'recovered';
  text: string;
  time: number;
}

/** By kind and subject. Plain JSON, so that a restart neither repeats an alert nor forgets its recovery. */
export type MonitorState = Record<string, { raisedAt: number; isFiring: boolean; baseline?: Sample | undefined }>;

export interface WatchedEval {
  name: string;
  evaluators: string[];
  /** The default eval's checks, which the user did not choose. */
  defaultChecks?: string[];
  alerts?: EvalAlerts | undefined;
  outbreak?: Outbreak | undefined;
}

const keyOf = (kind: AlertKind, { evalName, evaluator }: Subject): string =>
  JSON.stringify([kind, evalName, evaluator]);

/** An eval's own floor holds even where `alerts.quality` is off. */
function withFloor(quality: AlertsConfig['quality'], floor: number | undefined): AlertsConfig['quality'] {
  return floor === undefined ? quality : { ...(quality || qualityRuleSchema.parse({ baseline: false })), floor };
}

/** Applies the rules, and gives one alert when something goes wrong and one when it is over. */
export class Monitor {
  readonly state: MonitorState;
  readonly #config: AlertsConfig;

  constructor(config: AlertsConfig, state: MonitorState = {}) {
    this.#config = config;
    this.state = state;
  }

  check(now: number, evals: WatchedEval[], tallyOf: TallyOf): Alert[] {
    const { quality, failing, coverage, traffic, cool_down: coolDown } = this.#config;
    const alerts: Alert[] = [];
    const apply = <Rule>(
      kind: AlertKind,
      subject: Subject,
      rule: Rule | false,
      read: (rule: Rule, context: Parameters<typeof readQuality>[1]) => Reading,
    ): void => {
      const key = keyOf(kind, subject);
      const last = this.state[key];
      const reading =
        rule === false ? undefined : read(rule, { now, subject, tallyOf, raised: last?.isFiring ? last : undefined });
      if (!reading || reading.isBad === (last?.isFiring ?? false)) return;
      if (reading.isBad && last && now - last.raisedAt < coolDown) return;
      this.state[key] = reading.isBad
        ? { raisedAt: now, isFiring: true, baseline: reading.baseline }
        : { raisedAt: last!.raisedAt, isFiring: false };
      const { isBad, text, cause } = reading;
      alerts.push({ ...subject, kind, state: isBad ? 'firing' : 'recovered', text, cause, time: now });
    };
    for (const { name: evalName, evaluators, defaultChecks = [], alerts: own, outbreak } of evals) {
      apply('traffic_stopped', { evalName, evaluator: null }, traffic, readTraffic);
      for (const evaluator of evaluators) {
        apply('quality_fell', { evalName, evaluator }, withFloor(quality, own?.[evaluator]?.floor), readQuality);
        apply('evaluator_failing', { evalName, evaluator }, failing, readFailing);
        apply('coverage_low', { evalName, evaluator }, coverage, (rule, context) =>
          readCoverage(rule, context, defaultChecks.includes(evaluator)),
        );
      }
      // An outbreak alert would only repeat an alert that the whole pass rate has fallen.
      const hasFallen = evaluators.some(
        (evaluator) => this.state[keyOf('quality_fell', { evalName, evaluator })]?.isFiring,
      );
      const isWatched = quality && quality.baseline && !(hasFallen && outbreak?.isActive);
      apply('outbreak', { evalName, evaluator: null }, (isWatched && outbreak) || false, readOutbreak);
    }
    return alerts;
  }
}
