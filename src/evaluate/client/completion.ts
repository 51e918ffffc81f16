import { isObject, tryParseJson, type JsonObject } from '../../model/json.ts';
import type { Usage } from '../../model/result.ts';
import { estimateTokens } from '../judge/shorten.ts';
import type { ChatMessage, ChatRequest } from './request-style.ts';

export interface Completion {
  /** The answer, without the thinking before it. */
  text: string;
  /** The JSON in the answer; undefined where there is none. */
  value: unknown;
  end: 'stop' | 'length' | 'content_filter' | 'refusal';
  usage: Usage;
  /** Whether the model spent output on thinking before it answered. */
  reasons: boolean;
  /** 0 where the server did not say. */
  reportedPromptTokens: number;
}

const objectOf = (value: unknown): JsonObject => (isObject(value) ? value : {});
const countOf = (value: unknown): number => (typeof value === 'number' && value > 0 ? Math.round(value) : 0);

const THINKING_TAGS = 'think|thinking|thought|reasoning|reflection|analysis|scratchpad';
const THINKING_START = new RegExp(`^\\s*[<[](${THINKING_TAGS})[>\\]]`, 'i');
const thinkingEnd = (tags: string): RegExp => new RegExp(`[<[]/(?:${tags})[>\\]]`, 'i');

/** What follows a model's thinking. Thinking holds drafts of the verdict, so none of it may be read as the answer. */
function afterThinking(text: string): string {
  const opened = THINKING_START.exec(text);
  // Some chat templates write the opening tag themselves, and the reply then has only the closing one.
  const closed = thinkingEnd(opened?.[1] ?? THINKING_TAGS).exec(text);
  if (!closed) return opened ? '' : text;
  return text.slice(closed.index + closed[0].length);
}

function unwrapJson(answer: string): unknown {
  const braced = (part: string): unknown => tryParseJson(part.slice(part.indexOf('{'), part.lastIndexOf('}') + 1));
  return braced(answer) ?? braced(answer.slice(answer.indexOf('```'), answer.lastIndexOf('```')));
}

export function promptTokensOf(messages: ChatMessage[]): number {
  return estimateTokens(messages.map(({ content }) => content).join());
}

/** Stands for a paid call that reported no usage. It is assumed to have used its whole output limit. */
export function cutOffCompletion({ messages, maxTokens }: ChatRequest): Completion {
  const usage = { inputTokens: promptTokensOf(messages), cachedInputTokens: 0, outputTokens: maxTokens };
  return { text: '', value: undefined, end: 'length', reasons: true, usage, reportedPromptTokens: 0 };
}

/** Whether an answer ended because the model's context was full. Local servers size that in steps of 256 tokens. */
export function filledContext({ end, usage }: Completion, maxTokens: number): boolean {
  const total = usage.inputTokens + usage.outputTokens;
  return end === 'length' && usage.outputTokens < maxTokens && total > 1000 && (total + 1) % 256 <= 2;
}

/** The members that an object had finished when its text was cut off. */
export function finishedMembers(text: string): JsonObject {
  const ends = [...text.matchAll(/\d\s*\}/g)].map((match) => match.index + match[0].length).slice(-3);
  const closed = ends.map((end) => tryParseJson(`${text.slice(text.indexOf('{'), end)}}`));
  return closed.findLast(isObject) ?? {};
}

/**
 * Undefined where `reply` is not a chat completion at all. Tokens that the server does not report are estimated, since
 * a budget would otherwise never run out.
 */
export function readCompletion(reply: unknown, messages: ChatMessage[]): Completion | undefined {
  const { choices, usage: reported } = objectOf(reply);
  if (!Array.isArray(choices) || !isObject(choices[0])) return undefined;
  const { content, refusal, reasoning, reasoning_content } = objectOf(choices[0].message);
  const parts = Array.isArray(content) ? content.map((part) => objectOf(part).text) : [content];
  const whole = parts.filter((part) => typeof part === 'string').join('');
  // Parsed as it is first: unwrapping would corrupt a valid answer that quotes a code fence or a tag.
  const plain = tryParseJson(whole.trim().replace(/^```(?:json)?|```$/g, ''));
  const text = plain === undefined ? afterThinking(whole) : whole;
  const finish = choices[0].finish_reason;
  const usage = objectOf(reported);
  const inputTokens = countOf(usage.prompt_tokens) || promptTokensOf(messages);
  const visibleTokens = countOf(usage.completion_tokens) || estimateTokens(whole);
  // Some servers bill thinking, and count it only in the total.
  const hiddenTokens = countOf(countOf(usage.total_tokens) - inputTokens - visibleTokens);
  const reasoningTokens = countOf(objectOf(usage.completion_tokens_details).reasoning_tokens);
  return {
    text,
    value: plain ?? unwrapJson(text),
    end: refusal ? 'refusal' : finish === 'length' ? finish : finish === 'content_filter' ? finish : 'stop',
    reasons: Boolean(reasoningTokens || hiddenTokens || reasoning || reasoning_content || text !== whole),
    usage: {
      inputTokens,
      cachedInputTokens: countOf(objectOf(usage.prompt_tokens_details).cached_tokens),
      outputTokens: visibleTokens + hiddenTokens,
    },
    reportedPromptTokens: countOf(usage.prompt_tokens),
  };
}
