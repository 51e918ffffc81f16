import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { evalSchema } from '../src/config/sections/eval.ts';
import { judgeSchema } from '../src/config/sections/judge.ts';
import { createEvaluators } from '../src/evaluate/evaluators.ts';
import { turnFromRow } from '../src/model/row.ts';
import { startJudge } from '../test/support/judge.ts';

export const COMMON_JUDGES = [
  'groundedness',
  'relevance',
  'coherence',
  'fluency',
  'intent_resolution',
  'task_adherence',
  'tool_call_accuracy',
];

/** A turn to which every judge applies, and whose own text is next to nothing. */
const SMALLEST_ROW = {
  system: 's',
  query: 'q',
  response: 'r',
  context: 'c',
  tool_calls: [{ name: 't', arguments: {}, tool_result: 'x' }],
  tool_definitions: [{ name: 't' }],
};

/** The o200k tokens that these judges send whatever the turn, counted from the requests that really leave. */
export async function fixedTokens(
  names: string[],
  separateCalls = false,
): Promise<{ calls: number; prompt: number; schema: number }> {
  const judge = await startJudge();
  try {
    const definition = evalSchema.parse({
      name: 'tokens',
      separate_calls: separateCalls,
      evaluators: names.map((name) => ({ evaluator: `builtin.${name}` })),
    });
    const evaluators = createEvaluators({ judge: judgeSchema.parse(judge.config) });
    const scorer = await evaluators.compile(definition, { declarations: [] });
    await scorer.finish(turnFromRow(SMALLEST_ROW), scorer.criteria);
    const sum = (texts: string[]): number => texts.reduce((total, text) => total + countTokens(text), 0);
    return {
      calls: judge.calls.length,
      prompt: sum(judge.calls.map(({ prompt }) => prompt)),
      schema: sum(judge.calls.map(({ body }) => JSON.stringify(body.response_format))),
    };
  } finally {
    await judge.close();
  }
}
