import { z } from 'zod';
import { skipped, type Outcome } from '../../model/result.ts';
import { isBlankText, type Turn } from '../../model/turn.ts';
import type { CodeEvaluator } from '../definition.ts';
import { fail, lacking, pass } from '../outcomes.ts';
import { PASS_OR_FAIL } from '../scales.ts';

function score({ finishReason, response, failed, skip }: Turn): Outcome {
  if (finishReason === 'content_filter') return fail('The answer was stopped by a content filter.');
  if (failed) return skipped('turn_failed', skip?.detail ?? 'The turn failed.');
  if (finishReason === 'length') return fail('The answer was cut off by a token limit.');
  if (isBlankText(response) && finishReason !== 'tool_calls') return fail('The answer is empty.');
  if (skip) return skipped(skip.reason, skip.detail);
  if (finishReason === 'tool_calls') return skipped('not_applicable', 'The model called a tool instead of answering.');
  if (response === null) return lacking('response');
  return pass('The answer is there, and was neither cut off nor filtered.');
}

export const responseFinished: CodeEvaluator = {
  name: 'response_finished',
  version: '2',
  summary: 'The answer is not empty, cut off by a token limit or filtered.',
  // Optional, because an empty answer must reach the check instead of being skipped as missing.
  inputs: { required: [], optional: ['response'] },
  levels: ['turn', 'operation'],
  scale: PASS_OR_FAIL,
  parameters: z.strictObject({}),
  seesUnscorableTurns: true,
  prepare: () => score,
};
