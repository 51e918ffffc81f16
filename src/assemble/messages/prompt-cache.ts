import { isObject } from '../../model/json.ts';
import { rememberRecent } from '../../model/remember-recent.ts';
import type { Message } from '../../model/turn.ts';
import { toExchange } from './messages.ts';
import { listIn } from './values.ts';

// An agent sends its whole history with every call, so a prompt is mostly an earlier prompt with a few more messages.
// The latest prompt of each recent conversation is kept, and only what a new one adds to it is parsed.

interface Prompt {
  /**
   * The prompt's JSON list, as the pieces that each call added, without the bracket or comma before each. Keeping whole
   * prompts instead would fill V8's old generation with them.
   */
  pieces: string[];
  /** The prompt's length without its closing bracket. */
  length: number;
  tail: string;
  messages: Message[];
}

const MAX_CHARACTERS = 32 * 2 ** 20;
const MAX_PROMPT_LENGTH = MAX_CHARACTERS / 8;
const TAIL_LENGTH = 64;

/** Whether a text starts with this prompt. The end is compared first, because prompts often share their start. */
function isContinuedBy({ pieces, length, tail }: Prompt, text: string): boolean {
  if (text[length] !== ',' && text.length !== length + 1) return false;
  if (!text.endsWith(tail, length)) return false;
  let at = 0;
  return pieces.every(
    (piece) => (at === 0 || text[at] === ',') && text.slice(at + 1, (at += piece.length + 1)) === piece,
  );
}

const firstCopyOf = rememberRecent((text: string) => text);

/** Conversations share their system prompt. With one copy of it, whatever was worked out from it is found at once. */
function shareInstructions([first]: Message[]): void {
  for (const part of first?.role === 'system' ? first.parts : [])
    if (part.type === 'text') part.text = firstCopyOf(part.text);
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

    const list = earlier ? `[${text.slice(earlier.length + 1)}` : text;
    const added = listIn(list);
    if (added.length === 0 || !added.every((item) => isObject(item) && typeof item.role === 'string')) return undefined;
    const { messages: parsed } = toExchange(added, 'user');
    if (!earlier) shareInstructions(parsed);
    const messages = earlier ? earlier.messages.concat(parsed) : parsed;
    if (earlier) this.#characters -= prompts.splice(at, 1)[0]!.length;
    const [pieces, piece] = [earlier?.pieces ?? [], list.slice(1, -1)];
    pieces.push(piece);
    prompts.push({ pieces, length, tail: piece.slice(-TAIL_LENGTH), messages });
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
