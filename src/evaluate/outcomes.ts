import { skipped, type Outcome } from '../model/result.ts';

export const NO_CALLS: Outcome = skipped('not_applicable', 'The turn has no tool calls.');
export const NO_ARGUMENTS: Outcome = skipped('missing_input', "The tool calls' arguments were not captured.");

export function lacking(input: string): Outcome {
  return skipped('missing_input', `The turn has no ${input}.`);
}

export function pass(explanation: string): Outcome {
  return { status: 'scored', score: 1, passed: true, explanation };
}

export function fail(explanation: string): Outcome {
  return { status: 'scored', score: 0, passed: false, explanation };
}
