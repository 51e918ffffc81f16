import { isObject, type JsonObject } from '../../model/json.ts';
import { toExchange, type Exchange } from './messages.ts';
import { asText, isProseLike, nonEmpty } from './values.ts';

// What an agent, a graph or an app's function took or returned: messages, a text, or a state that holds either.

export interface Stated {
  exchange: Exchange;
  /** A text with no role. It takes precedence over `exchange`. */
  text?: string;
  /** The object in which the text or the messages were found. */
  fields?: JsonObject;
}

/** Keys that name the result. They win over a list of messages beside them, which then holds only the steps. */
const RESULT_KEYS = ['raw', 'final_output', 'final_answer', 'final_response', 'final_report', 'answer', 'response'];
const TEXT_KEYS = {
  user: `question query user_input user_message user_query user_prompt task input message prompt text`.split(' '),
  assistant: [...RESULT_KEYS, ...'output result reply generation text content'.split(' ')],
};
const WRAPPERS = {
  user: ['kwargs', 'inputs', 'input_args', 'input', 'data', 'args'],
  assistant: ['kwargs', 'outputs', 'return_values', 'output', 'response', 'result', 'args'],
};
const MAX_DEPTH = 4;

function textUnder(fields: JsonObject, keys: string[]): string | undefined {
  for (const key of keys) if (nonEmpty(fields[key])) return fields[key] as string;
  return undefined;
}

/** A result with one field, under a name of the app's own. */
function soleText(fields: JsonObject): string | undefined {
  const [[key, text] = ['', undefined], ...others] = Object.entries(fields);
  const isAnswer = others.length === 0 && !/error|status|reason|next|quer|question|summary|title/i.test(key);
  return isAnswer && typeof text === 'string' && isProseLike(text) ? text : undefined;
}

const isNodeUpdate = (value: unknown): boolean => isObject(value) && Object.keys(value).length === 1;

/** Further values to search. A streamed graph returns each node's update under the node's name, in order. */
function innerValues(value: unknown, role: 'user' | 'assistant'): unknown[] {
  if (Array.isArray(value)) {
    const texts = value.filter((item) => typeof item === 'string');
    if (texts.length === 1) return texts;
    return value.length === 1 || (role === 'assistant' && value.every(isNodeUpdate)) ? value.toReversed() : [];
  }
  if (!isObject(value)) return [];
  const wrapped = WRAPPERS[role].flatMap((key) => (value[key] == null ? [] : [value[key]]));
  return wrapped.length === 0 && isNodeUpdate(value) ? Object.values(value).filter(isObject) : wrapped;
}

export function statedIn(value: unknown, role: 'user' | 'assistant', depth: number = 0): Stated | undefined {
  if (typeof value === 'string') return nonEmpty(value) ? { exchange: { messages: [] }, text: value } : undefined;
  const exchange = toExchange(value, role);
  const fields = isObject(value) ? value : {};
  const last = exchange.messages.at(-1);
  if (last && (role === 'user' || !Array.isArray(fields.messages))) return { exchange };
  let text = textUnder(fields, last?.role === 'assistant' ? RESULT_KEYS : TEXT_KEYS[role]);
  // LangChain's agents return a structured answer beside the tool call that gave it.
  if (last?.role === 'tool' && fields.structured_response != null) text ??= asText(fields.structured_response);
  if (!last && role === 'assistant' && depth > 0) text ??= soleText(fields);
  if (last || text) return { exchange, text, fields };
  for (const inner of depth < MAX_DEPTH ? innerValues(value, role) : []) {
    const found = statedIn(inner, role, depth + 1);
    if (found) return found;
  }
  return undefined;
}
