import type { Turn } from '../model/turn.ts';
import { REJECTION_TEXT, type Rejection } from '../sample/selector.ts';
import { warnOccasionally } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';
import type { LiveEval } from './live-eval.ts';

/** Wait this long before warning, because with several apps another one may simply have sent first. */
const PATIENCE_MS = 2000;
const MOST_NAMES = 10;

/** What an eval that has matched no turn has seen instead. */
export interface Unmatched {
  eval: string;
  why: string;
  service_names: string[];
  agent_names: string[];
}

const rejectedTurns = counter('rejected_turns', 'Assembled turns that an eval did not select.', ['eval', 'reason']);

/** Notices an eval that matches nothing while traffic flows, which is nearly always a misspelled name. */
export class MatchWatch {
  readonly #seen = new WeakMap<LiveEval, Unmatched | 'matched'>();

  note(live: LiveEval, turn: Turn, rejection: Rejection | null): void {
    const { name } = live.definition;
    if (rejection !== null) rejectedTurns.inc({ eval: name, reason: rejection });
    let seen = this.#seen.get(live);
    if (seen === 'matched') return;
    if (rejection === null || rejection === 'not_sampled') {
      this.#seen.set(live, 'matched');
      return;
    }
    if (!seen) {
      seen = { eval: name, why: REJECTION_TEXT[rejection], service_names: [], agent_names: [] };
      this.#seen.set(live, seen);
      setTimeout(() => this.#warn(live), PATIENCE_MS).unref();
    }
    for (const [names, found] of [
      [seen.service_names, turn.serviceName],
      [seen.agent_names, turn.agentName ?? turn.serviceName],
    ] as const) {
      if (names.length < MOST_NAMES && !names.includes(found)) names.push(found);
    }
  }

  unmatched(live: LiveEval): Unmatched | undefined {
    const seen = this.#seen.get(live);
    return seen === 'matched' ? undefined : seen;
  }

  #warn(live: LiveEval): void {
    const seen = this.unmatched(live);
    if (seen)
      warnOccasionally(
        `unmatched-${seen.eval}`,
        seen,
        `Turns are arriving, but the eval "${seen.eval}" has matched none`,
      );
  }
}
