import type { Outcome, Scale } from '../../model/result.ts';

/** 1 is a pass for every check, so that a mean score is a pass rate. */
export const PASS_OR_FAIL: Scale = { type: 'boolean', min: 0, max: 1, direction: 'increase', threshold: 1 };
export const ZERO_TO_ONE: Scale = { type: 'continuous', min: 0, max: 1, direction: 'increase', threshold: 0.5 };

export function pass(explanation: string): Outcome {
  return { status: 'scored', score: 1, passed: true, explanation };
}

export function fail(explanation: string): Outcome {
  return { status: 'scored', score: 0, passed: false, explanation };
}
