import { isObject, tryParseJson, type JsonObject } from '../../model/json.ts';
import type { Usage } from '../../model/result.ts';
import { estimateTokens } from '../judge/shorten.ts';
import type { ChatMessage } from './request-style.ts';

export interface Completion {
  text: string;
  /** The JSON in the answer; undefined where there is none. */
  value: unknown;
  end: 'stop' | 'length' | 'content_filter' | 'refusal';
  usage: Usage;
  /** Whether the model spent output on thinking before it answered. */
  reasons: boolean;
}

const objectOf = (value: unknown): JsonObject => (isObject(value) ? value : {});
const countOf = (value: unknown): number => (typeof value === 'number' && value > 0 ? Math.round(value) : 0);

/** Parses the text as it is first: unwrapping would corrupt a valid answer that quotes a code fence. */
function parseAnswer(text: string): unknown {
  const whole = tryParseJson(text);
  if (whole !== undefined) return whole;
  const answer = text.split('</think>').at(-1)!;
  const braced = (part: string): unknown => tryParseJson(part.slice(part.indexOf('{'), part.lastIndexOf('}') + 1));
  return braced(answer) ?? braced(answer.slice(answer.indexOf('```'), answer.lastIndexOf('```')));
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
  const text = parts.filter((part) => typeof part === 'string').join('');
  const finish = choices[0].finish_reason;
  const usage = objectOf(reported);
  const reasoningTokens = countOf(objectOf(usage.completion_tokens_details).reasoning_tokens);
  return {
    text,
    value: parseAnswer(text),
    end: refusal ? 'refusal' : finish === 'length' ? finish : finish === 'content_filter' ? finish : 'stop',
    reasons: Boolean(reasoningTokens || reasoning || reasoning_content || text.trimStart().startsWith('<think>')),
    usage: {
      inputTokens: countOf(usage.prompt_tokens ?? estimateTokens(messages.map((message) => message.content).join())),
      cachedInputTokens: countOf(objectOf(usage.prompt_tokens_details).cached_tokens),
      outputTokens: countOf(usage.completion_tokens ?? estimateTokens(text)),
    },
  };
}
