import { readPythonLiteral, tryParsePython } from '../../model/python-literal.ts';
import { rememberRecent } from '../../model/remember-recent.ts';
import { textMessage, type Message, type Part } from '../../model/turn.ts';
import { textOf, toolResult, toolValue, toToolCall } from './parts.ts';
import { withoutReasoning } from './reasoning.ts';
import { dspyFields, taskIn } from './templates.ts';
import { asText, listIn, objectIn } from './values.ts';

// Some frameworks run their tool loop in plain text. The model writes "Thought: … Action: …" or code, the result comes
// back in the user role, and the answer follows "Final Answer:". This file rewrites such a loop as an ordinary one.

/** One reply of the model in such a loop: its final answer, or else a step. */
export interface Scratchpad {
  answer?: string;
  /** The reply rewritten as ordinary messages, with any tool result that the framework inserted into it. */
  messages: Message[];
}

/** Looking for each in turn is several times faster than one pattern, and most replies have none. */
const MARKERS = ['Thought:', 'Answer', 'Action', '_answer(', '<code>', '```py', '[[ ## ', 'Calling tools:\n'];
const FINAL = /(?:^|\n)\**Final Answer\**:\**\s*/;
const ACTION = /(?:^|\n)(?:Action|Function Name): *(\S[^\n]*)\n+(?:Action|Function) Input:\s*/;
const JSON_ACTION = /(?:^|\n)Action:\s*(?:```\w*\s*)?(?=\{)/;
/** An action in any other notation, such as `search[tides]`. */
const OTHER_ACTION = /(?:^|\n)Action(?: \d+)?: *(?:Finish\[(.*)\]\s*$)?/s;
/** What a model says before it starts on the steps, which a framework then tells it to do. */
const PLAN = /^\W{0,4}(Plan\b|Here (is|are) (my|the) (plan|facts))/;
const INLINE_RESULT = /\n(?:Observation|Function Output):\s*/;
const CODE = /<code>|(?:^|\n)Code:\s*\n|```py/;
const LISTED_CALLS = /(?:^|\n)Calling tools:\n(?=\[)/;

const RESULT_LABEL = /^(?:Call id: \S+\n)?(?:Observation|Tool (?:result|output)|Function (?:result|output)):\s*/i;
/** Openings that only a framework's message has, and never a person's. */
const FROM_FRAMEWORK =
  /^(?:Call id: \S+\n|Observation:\n|Error:\n.*\nNow let's retry|<tool_(?:response|result)|exitcode: \d+ \(|Validation feedback:\n|Plain text responses are not permitted|\[ERROR\] You did not use a tool|\[\w+(?: for '[^\n]*')?\] Result:)/s;

const answered = (answer: string): Scratchpad => ({ answer, messages: [textMessage('assistant', answer)] });
const resultMessage = (text: string): Message => ({
  role: 'tool',
  parts: [{ type: 'tool_result', id: null, result: toolResult(text.trim()) }],
});

function step(notes: string, calls: Part[] = [], result?: string): Scratchpad {
  const said: Message = { role: 'assistant', parts: [{ type: 'text', text: notes.trim() }, ...calls] };
  return { messages: result === undefined ? [said] : [said, resultMessage(result)] };
}

function callOf(name: string, args: unknown): Part {
  return { type: 'tool_call', id: null, name: name.trim(), arguments: toolValue(args) };
}

function splitAt(text: string, pattern: RegExp): [before: string, after: string | undefined] {
  const match = pattern.exec(text);
  return match ? [text.slice(0, match.index), text.slice(match.index + match[0].length)] : [text, undefined];
}

/** The argument of `final_answer`, if it is a literal. The code is never run. */
function answerInCode(code: string): string | undefined {
  const [before, call] = splitAt(code, /(?:^|\n|<code>)final_answer\((?:answer=)?/);
  if (call === undefined) return undefined;
  const variable = /^([A-Za-z_]\w*)\)/.exec(call)?.[1];
  // A variable counts only where it is set once, on the line before.
  const source = variable ? `${splitAt(before, new RegExp(`(?:^|\\n)${variable} = `))[1] ?? ''})` : call;
  const literal = readPythonLiteral(source, 0);
  const isPlain = typeof literal?.value === 'string' || typeof literal?.value === 'number';
  return isPlain && /^\s*(,\s*)?\)/.test(source.slice(literal.end)) ? String(literal.value) : undefined;
}

function readDspy(fields: Map<string, string>): Scratchpad {
  const [tool, thought = ''] = [fields.get('next_tool_name'), fields.get('next_thought')];
  const calls = fields.get('tool_calls');
  if (calls !== undefined) return step(thought, listIn(objectIn(calls).tool_calls ?? calls).map(toToolCall));
  if (tool) return step(thought, tool === 'finish' ? [] : [callOf(tool, fields.get('next_tool_args'))]);
  for (const name of ['reasoning', 'rationale']) if (fields.size > 1) fields.delete(name);
  const [only] = fields.size === 1 ? fields.values() : [];
  return answered(only ?? fields.get('answer') ?? fields.get('response') ?? asText(Object.fromEntries(fields)));
}

function readReact(text: string, isHistory: boolean): Scratchpad | undefined {
  const [said, result] = splitAt(text, INLINE_RESULT);
  // In a prompt, the text after a step comes from the framework, and may quote "Final Answer:". So it is not searched.
  const [, answer] = splitAt(isHistory ? said : text, FINAL);
  if (answer !== undefined) return answered((text.startsWith('```') ? answer.replace(/```\s*$/, '') : answer).trim());
  const action = ACTION.exec(said);
  if (action) {
    const args = said.slice(action.index + action[0].length).trim();
    return step(said.slice(0, action.index), [callOf(action[1]!, args)], result);
  }
  const [notes, blob] = splitAt(said, JSON_ACTION);
  const fields = objectIn(blob?.slice(0, blob.lastIndexOf('}') + 1));
  const [name, args] = [fields.action ?? fields.name, fields.action_input ?? fields.arguments];
  if (name === 'Final Answer') return answered(asText(args));
  if (typeof name === 'string') return step(notes, [callOf(name, args)], result);
  const other = OTHER_ACTION.exec(said);
  if (other) return other[1] === undefined ? step(said, [], result) : answered(other[1]);
  // This label is too common to count anywhere but at the start or after a thought.
  const [, plain] = splitAt(text, text.startsWith('Thought') ? /\nAnswer:\s*/ : /^Answer:\s*/);
  return plain === undefined ? undefined : answered(plain.trim());
}

/**
 * Reads one reply of a text loop. Unless the prompt asks for the format (`isAskedFor`), the reply must open with a
 * thought.
 */
export function readScratchpad(
  reply: string,
  isAskedFor: () => boolean,
  isHistory: boolean = false,
): Scratchpad | undefined {
  if (!MARKERS.some((marker) => reply.includes(marker))) return undefined;
  const fields = dspyFields(reply);
  if (fields?.size) return readDspy(fields);
  const [text, listed] = splitAt(withoutReasoning(reply).trim(), LISTED_CALLS);
  if (listed === undefined && !/^(```\s*)?Thought( \d+)?:/.test(text) && !isAskedFor()) return undefined;
  const inCode = answerInCode(text);
  if (inCode !== undefined) return answered(inCode);
  if (listed !== undefined) {
    // smolagents lists a step's code as a call of its interpreter.
    const calls = [tryParsePython(listed) ?? []].flat().map(toToolCall);
    return step(
      text,
      calls.filter((call) => call.type === 'tool_call' && call.name !== 'python_interpreter'),
    );
  }
  const isCode = CODE.test(text) && (text.includes('Thought:') || /^(<code>|Code:)|final_answer\(/.test(text));
  return readReact(text, isHistory) ?? (isCode ? step(text) : undefined);
}

/** Whether instructions describe one of these loops. */
export const asksForScratchpad: (instructions: string) => boolean = rememberRecent(
  (text) => text.includes('Thought') && /Final Answer|final_answer|Action Input|Observation\b/.test(text),
);

/** Caches each message's reading, because every call of a loop repeats the messages before it. */
const known = new WeakMap<Message, Scratchpad | undefined>();

function scratchpadOf(message: Message): Scratchpad | undefined {
  if (!known.has(message)) {
    const isText = message.parts.every(({ type }) => type === 'text');
    known.set(message, isText ? readScratchpad(textOf(message.parts), () => true, true) : undefined);
  }
  return known.get(message);
}

/** Whether a prompt's last messages show a loop in text. */
export function endsInLoop(messages: Message[], isAskedFor: () => boolean): boolean {
  const replyAt = messages.findLastIndex(({ role }) => role === 'assistant');
  if (replyAt < 0) return false;
  const next = messages[replyAt + 1];
  const said = next?.role === 'user' ? textOf(next.parts) : '';
  if (FROM_FRAMEWORK.test(said)) return true;
  return readScratchpad(textOf(messages[replyAt]!.parts), () => RESULT_LABEL.test(said) || isAskedFor()) !== undefined;
}

/** A prompt with its steps as tool calls and results, and with only a person's messages left in the user role. */
export function asToolLoop(messages: Message[]): Message[] {
  const loop: Message[] = [];
  let hasTask = false;
  let isRunning = false;
  let awaitsResult = false;
  for (const message of messages) {
    if (message.role === 'assistant') {
      const scratchpad = scratchpadOf(message);
      loop.push(...(scratchpad?.messages ?? [message]));
      hasTask &&= scratchpad?.answer === undefined;
      isRunning = scratchpad ? scratchpad.answer === undefined : hasTask || PLAN.test(textOf(message.parts));
      awaitsResult = isRunning && scratchpad?.messages.length === 1;
      continue;
    }
    const [first] = message.parts;
    if (message.role === 'tool') {
      const text = first?.type === 'tool_result' && typeof first.result === 'string' ? first.result : '';
      loop.push(RESULT_LABEL.test(text) ? resultMessage(text.replace(RESULT_LABEL, '')) : message);
      awaitsResult = false;
      continue;
    }
    const text = textOf(message.parts);
    const isTask = taskIn(text) !== undefined;
    if (isTask || !(isRunning || (loop.length > 0 && FROM_FRAMEWORK.test(text)))) {
      loop.push(message);
      [hasTask, isRunning] = [isTask, false];
    } else if (awaitsResult || RESULT_LABEL.test(text) || FROM_FRAMEWORK.test(text)) {
      loop.push(resultMessage(text.replace(RESULT_LABEL, '')));
    }
    awaitsResult = false;
  }
  return loop;
}
