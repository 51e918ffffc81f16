import { isObject } from '../../model/json.ts';
import { textOf } from '../messages/parts.ts';
import { asText, nonEmpty } from '../messages/values.ts';
import type { Content } from '../content.ts';
import type { Dialogue } from './call.ts';

// An output tool is one that the model calls to give its answer. Nothing runs, and no further call follows.

const OUTPUT_TOOL =
  /^(final_?(answer|result|output|response)\w*|(submit|provide|return|give|format|emit|output)_?(final_?)?(answer|response)|structured_?(output|response)\w*|set_model_response|format_final_json_response|attempt_completion|json|json_tool_call)$/i;
/** Names that an ordinary tool may have too. They count only with an argument that is named like an answer. */
const MAY_END_RUN =
  /^(finish|done|complete|submit|respond|reply|answer|task_(complete|done)|complete_task|(respond|reply)_to_user)$/i;
/** Libraries name the tool after the class of the structured answer. */
const ANSWER_CLASS = /^([A-Z]\w*)?(Answer|Response|ResponseFormat|Reply|Output|Result)$/;
const ANSWER_KEYS = ['answer', 'final_answer', 'response', 'result', 'message', 'text', 'summary', 'content'];

export function isOutputTool(name: string): boolean {
  return OUTPUT_TOOL.test(name);
}

/** Arguments that only wrap one text are that text. Any others are a structured answer. */
function answerIn(args: unknown): string | undefined {
  let value = args;
  while (isObject(value) && Object.keys(value).length === 1) [value] = Object.values(value);
  if (typeof value === 'string') return nonEmpty(value);
  if (typeof value === 'number') return String(value);
  return value == null || asText(value) === '{}' ? undefined : asText(args);
}

/**
 * The answer that a call to an output tool gives. `returned` holds the enclosing span's result, which can confirm it.
 */
export function answerInOutputTool({ reading, messages }: Dialogue, returned: string[] = []): string | undefined {
  const parts = reading.output?.at(-1)?.parts ?? [];
  const call = parts.findLast((part) => part.type === 'tool_call');
  if (!call) return undefined;
  const fields = isObject(call.arguments) ? call.arguments : {};
  if (MAY_END_RUN.test(call.name)) return ANSWER_KEYS.map((key) => nonEmpty(fields[key])).find(Boolean);
  const texts = Object.values(fields).filter((value) => typeof value === 'string');
  const wasReturned =
    texts.length > 0 && texts.length === returned.length && texts.every((text) => returned.includes(text));
  const before = textOf(messages.at(-1)?.role === 'assistant' ? messages.at(-1)!.parts : []);
  const answer = answerIn(call.arguments);
  // Any other tool counts only if its arguments were returned, or repeat the answer that the model has just given.
  if (!isOutputTool(call.name) && !ANSWER_CLASS.test(call.name) && !wasReturned && answer !== before) return undefined;
  // An output tool without arguments only marks the end, so the answer is the text before it.
  return answer ?? (call.arguments === null ? undefined : nonEmpty(textOf(parts) || before));
}

/** The span of the output tool that ran after `call` started, as when code computed the answer. */
export function outputToolSpan(others: Content[], call: Content): Content | undefined {
  return others.findLast(
    ({ kind, start, reading }) => kind === 'tool' && start >= call.start && isOutputTool(reading.tool?.name ?? ''),
  );
}

export function answerInToolSpan({ reading: { tool } }: Content): string | undefined {
  const { args } = isObject(tool!.arguments) ? tool!.arguments : {};
  return answerIn(Array.isArray(args) ? args[0] : tool!.arguments);
}
