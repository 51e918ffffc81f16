import type { JsonObject } from '../../model/json.ts';
import { errored, skipped, type Outcome } from '../../model/result.ts';
import type { PreparedEvaluator } from '../evaluator.ts';
import { SCALES } from './rubric.ts';

export interface NamedPart {
  name: string;
  prepared: PreparedEvaluator;
}

/** Fails where any part failed. A part without a verdict could have failed, so the others cannot pass for it. */
function combine(parts: NamedPart[], outcomes: Outcome[]): Outcome {
  const named = outcomes.map((outcome, index) => ({ name: parts[index]!.name, ...outcome }));
  const scored = named.filter((part) => part.status === 'scored');
  const failed = scored.filter(({ passed }) => !passed);
  const broken = named.find((part) => part.status === 'errored');
  const passedNames = scored.map(({ name }) => name).join(', ');
  if (broken && failed.length === 0) {
    return errored(broken.cause, scored.length > 0 ? `${broken.detail} Passed: ${passedNames}.` : broken.detail);
  }
  const unseen = named.filter((part) => part.status === 'skipped').find(({ reason }) => reason === 'missing_input');
  if (unseen && failed.length === 0) return skipped(unseen.reason, `${unseen.name}: ${unseen.detail}`);
  if (scored.length === 0) return outcomes[0]!;

  const score = Number(failed.length === 0);
  const details: JsonObject = Object.fromEntries(named.map(({ name, ...outcome }) => [name, outcome]));
  const isShortened = scored.some((part) => part.details?.shortened);
  const explanation =
    failed.length > 0
      ? failed.map((part) => `${part.name} failed: ${part.explanation}`).join(' ')
      : `Passed: ${passedNames}.${isShortened ? ' (The turn was too long for the judge, and was shortened.)' : ''}`;
  return { status: 'scored', score, passed: score === 1, explanation, details };
}

export function combineParts(parts: NamedPart[]): PreparedEvaluator {
  return {
    scale: SCALES.pass_fail,
    judgeModel: parts[0]!.prepared.judgeModel,
    start(turn) {
      const outcomes = parts.map(({ prepared }) => prepared.start(turn));
      return outcomes.every((outcome) => outcome !== null) ? combine(parts, outcomes) : null;
    },
    async finish(turn, caller) {
      const outcomes = parts.map(async ({ prepared }) => prepared.start(turn) ?? prepared.finish!(turn, caller));
      return combine(parts, await Promise.all(outcomes));
    },
  };
}
