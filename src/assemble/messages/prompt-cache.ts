import { isObject } from '../../model/json.ts';
import type { Message } from '../../model/turn.ts';
import { toExchange } from './messages.ts';
import { listIn } from './values.ts';

// An agent sends its whole history with every call, so a prompt is mostly an earlier prompt with a few more messages.
// The latest prompt of each recent conversation is kept, and only what a new one adds to it is parsed.

interface Prompt {
  /** The JSON list without its closing bracket. */
  opening: string;
  /** Kept apart, so that a search need not touch the long texts. */
  length: number;
  tail: string;
  messages: Message[];
}

const MAX_CHARACTERS = 32 * 2 ** 20;
const MAX_PROMPT_LENGTH = MAX_CHARACTERS / 8;
const TAIL_LENGTH = 64;

/** Prompts share their instructions, so they are told apart soonest at the end. */
function isContinuedBy({ opening, length, tail }: Prompt, text: string): boolean {
  if (text[length] !== ',' && text.length !== length + 1) return false;
  return text.endsWith(tail, length) && text.slice(0, length) === opening;
}

class PromptCache {
  readonly #capacity: number;
  /** From the least recently used to the most. */
  readonly #prompts: Prompt[] = [];
  #characters = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  messagesOf(text: string): Message[] | undefined {
    const prompts = this.#prompts;
    const at = prompts.findLastIndex((prompt) => isContinuedBy(prompt, text));
    const earlier = at < 0 ? undefined : prompts[at];
    const length = text.length - 1;
    if (earlier?.length === length) return earlier.messages;

    const added = listIn(earlier ? `[${text.slice(earlier.length + 1)}` : text);
    if (added.length === 0 || !added.every((item) => isObject(item) && typeof item.role === 'string')) return undefined;
    const { messages: parsed } = toExchange(added, 'user');
    const messages = earlier ? earlier.messages.concat(parsed) : parsed;
    if (earlier) this.#characters -= prompts.splice(at, 1)[0]!.length;
    prompts.push({ opening: text.slice(0, -1), length, tail: text.slice(-TAIL_LENGTH, -1), messages });
    this.#characters += length;
    while (prompts.length > this.#capacity || this.#characters > MAX_CHARACTERS)
      this.#characters -= prompts.shift()!.length;
    return messages;
  }
}

/** A shorter prompt is parsed faster than it is searched for, so it is compared only with the one before it. */
const LONG_PROMPT = 4096;
const [short, long] = [new PromptCache(1), new PromptCache(256)];

/**
 * The messages in a JSON list of messages with roles; undefined for any other value.
 * They may be shared with other prompts, so only the list may be changed.
 */
export function messagesOfPrompt(text: unknown): Message[] | undefined {
  if (typeof text !== 'string' || text.length > MAX_PROMPT_LENGTH || text[0] !== '[' || !text.endsWith('}]'))
    return undefined;
  const messages = (text.length < LONG_PROMPT ? short : long).messagesOf(text);
  return messages?.length ? messages.slice() : undefined;
}
