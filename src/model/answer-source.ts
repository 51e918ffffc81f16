/** How a turn's answer was found: stated by a span as the request's result, or inferred from the model calls. */
export interface AnswerSource {
  kind: 'stated' | 'inferred';
  rule: AnswerRule;
}

const RULES = {
  mapping: ['stated', 'Stated in the attribute that assembly.mappings names.'],
  enclosing_span: ['stated', 'Stated by an enclosing span as its result.'],
  last_call: ['inferred', 'Inferred: the text of the last model call.'],
  output_tool: ['inferred', 'Inferred: what the model passed to an output tool.'],
  scratchpad: ['inferred', "Inferred: the final answer within the model's working notes."],
  likeliest_call: ['inferred', 'Inferred: of several calls, the one that looked least like a side call.'],
} as const;

export type AnswerRule = keyof typeof RULES;

export function answerSource(rule: AnswerRule): AnswerSource {
  return { kind: RULES[rule][0], rule };
}

/** Says in one sentence how the answer was found. Null if there is no answer, or the turn did not come from a trace. */
export function describeAnswerSource(turn: { answerSource?: AnswerSource | null }): string | null {
  return turn.answerSource ? RULES[turn.answerSource.rule][1] : null;
}
