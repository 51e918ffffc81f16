import type { Scale } from '../model/result.ts';

/** 1 is a pass, so that a mean score is a pass rate. */
export const PASS_OR_FAIL: Scale = { type: 'boolean', min: 0, max: 1, direction: 'increase', threshold: 1 };
export const ZERO_TO_ONE: Scale = { type: 'continuous', min: 0, max: 1, direction: 'increase', threshold: 0.5 };
