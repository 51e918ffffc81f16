import { promptTokensOf, type Completion } from './completion.ts';
import { tooLong, type JudgeFailure } from './failure.ts';
import type { ChatMessage } from './request-style.ts';

/** No model's context is smaller, so a lower count is a placeholder or leaves out a cached prefix. */
const SMALLEST_CONTEXT = 250;
const SMALLEST_DEFAULT_CONTEXT = 2048;
/**
 * A token is at most about 5 characters. So a count below this share of characters / 4 cannot cover the whole prompt.
 */
const LEAST_PLAUSIBLE_SHARE = 0.6;
const SLACK_TOKENS = 4;

/** The prompt's length in characters, where a run of spaces or of one character counts little, as it does in tokens. */
function denseLength(messages: ChatMessage[]): number {
  return messages.reduce((sum, { content }) => sum + content.replaceAll(/\s{2,}|([^\p{L}\p{N}])\1+/gu, ' ').length, 0);
}

/**
 * Notices a server that drops the front of a long prompt, where the rubric is, and answers as if nothing had happened.
 * Ollama does. The only sign is the count of prompt tokens that it reports.
 */
export class CutPromptDetector {
  /** For each model, the count at which it was last seen to cut. */
  readonly #contexts = new Map<string, number>();

  failureOf(model: string, messages: ChatMessage[], completion: Completion, key: string): JudgeFailure | undefined {
    const { reportedPromptTokens: reported, usage } = completion;
    if (reported < SMALLEST_CONTEXT) return undefined;
    const mostRead = (reported + usage.cachedInputTokens) / LEAST_PLAUSIBLE_SHARE;
    const isFarBelow = mostRead < promptTokensOf(messages) && mostRead < denseLength(messages) / 4;
    if (isFarBelow) this.#contexts.set(model, reported);
    // A prompt that is only a little too long is reported at exactly the context's size.
    const usualSize = Math.max(2 ** Math.round(Math.log2(reported)), SMALLEST_DEFAULT_CONTEXT);
    const isAtLimit =
      [usualSize, this.#contexts.get(model) ?? 0].some((size) => Math.abs(size - reported) <= SLACK_TOKENS) &&
      promptTokensOf(messages) > LEAST_PLAUSIBLE_SHARE * reported;
    if (!isFarBelow && !isAtLimit) return undefined;
    const message = `The judge read only ${reported} tokens of the prompt, even when it was shortened. Raise the context length of the model in ${key}.`;
    return tooLong(message, { isContextFull: isFarBelow, contextTokens: reported });
  }
}
