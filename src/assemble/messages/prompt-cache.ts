import { isObject } from '../../model/json.ts';
import type { Message } from '../../model/turn.ts';
import { toExchange } from './messages.ts';
import { listIn } from './values.ts';

// An agent sends its whole history with every call, so a prompt is mostly an earlier prompt with a few more messages.
// The latest prompt of each recent conversation is kept, and only what a new one adds to it is parsed.

interface Prompt {
  /** The JSON list without its closing bracket. */
  opening: string;
  messages: Message[];
}

const MAX_PROMPTS = 256;
const MAX_CHARACTERS = 32 * 2 ** 20;
const MAX_PROMPT_LENGTH = MAX_CHARACTERS / 8;
/** A shorter prompt is parsed faster than it is looked up. */
const MIN_PROMPT_LENGTH = 1024;
const TAIL_LENGTH = 64;

/** From the least recently used to the most. */
const prompts: Prompt[] = [];
let characters = 0;

/** Prompts share their instructions, so they are told apart soonest at the end. */
function isContinuedBy({ opening }: Prompt, text: string): boolean {
  const { length } = opening;
  if (text[length] !== ',' && text.length !== length + 1) return false;
  return text.endsWith(opening.slice(-TAIL_LENGTH), length) && text.slice(0, length) === opening;
}

function forget(at: number): void {
  characters -= prompts.splice(at, 1)[0]!.opening.length;
}

/**
 * The messages in a JSON list of messages with roles; undefined for any other value.
 * They may be shared with other prompts, so only the list may be changed.
 */
export function messagesOfPrompt(text: unknown): Message[] | undefined {
  if (typeof text !== 'string' || text.length < MIN_PROMPT_LENGTH || text.length > MAX_PROMPT_LENGTH) return undefined;
  if (text[0] !== '[' || !text.endsWith('}]')) return undefined;
  const at = prompts.findLastIndex((prompt) => isContinuedBy(prompt, text));
  const earlier = prompts[at];
  if (earlier?.opening.length === text.length - 1) return earlier.messages.slice();

  const added = listIn(earlier ? `[${text.slice(earlier.opening.length + 1)}` : text);
  if (added.length === 0 || !added.every((item) => isObject(item) && typeof item.role === 'string')) return undefined;
  const messages = (earlier?.messages ?? []).concat(toExchange(added, 'user').messages);
  if (earlier) forget(at);
  prompts.push({ opening: text.slice(0, -1), messages });
  characters += text.length - 1;
  while (prompts.length > MAX_PROMPTS || characters > MAX_CHARACTERS) forget(0);
  return messages.length > 0 ? messages.slice() : undefined;
}
