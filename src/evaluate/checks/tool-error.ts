import { z } from 'zod';
import { skipped, type Outcome } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import type { CodeEvaluator } from '../definition.ts';
import { fail, pass } from '../outcomes.ts';
import { PASS_OR_FAIL } from '../scales.ts';
import { hasFailed, nameOf, withoutCalls } from './tool-calls.ts';

const NO_FAILURE = pass('No tool failed.');
const NO_RESULTS = skipped('missing_input', "The tool calls' results were not captured.");

function score(turn: Turn, ignored: string[]): Outcome {
  const { toolCalls } = turn;
  if (toolCalls.length === 0) return withoutCalls(turn);
  const calls = toolCalls.filter(({ name }) => !ignored.includes(name));
  if (calls.length === 0) return skipped('not_applicable', 'The turn called only tools that are ignored.');
  const failed = calls.filter(hasFailed);
  // One null is a tool that returns nothing. All of them null means that results are not being captured.
  if (failed.length === 0) return calls.every(({ result }) => result === null) ? NO_RESULTS : NO_FAILURE;
  const sentences = [...Map.groupBy(failed, ({ name }) => name)].slice(0, 5).map(([name, failures]) => {
    const all = calls.filter((call) => call.name === name);
    const count = all.length > 1 ? ` in ${failures.length} of ${all.length} calls` : '';
    const recovery = failures.at(-1) === all.at(-1) ? '' : ', though not in the last';
    return `The call to ${nameOf(failures[0]!)} ${failures[0]!.failed ? 'failed' : 'returned an error'}${count}${recovery}.`;
  });
  return fail(sentences.join(' '));
}

export const toolError: CodeEvaluator<{ ignore: string[] }> = {
  name: 'tool_error',
  version: '1',
  summary: 'No tool failed, by its status or by what it returned.',
  inputs: { required: [], optional: ['tool_calls'] },
  levels: ['turn', 'conversation', 'operation'],
  scale: PASS_OR_FAIL,
  parameters: z.strictObject({
    ignore: z
      .array(z.string())
      .default([])
      .describe('Tools whose errors are part of normal work, such as a test runner.'),
  }),
  seesUnscorableTurns: true,
  prepare:
    ({ ignore }) =>
    (turn) =>
      score(turn, ignore),
};
