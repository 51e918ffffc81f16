import type { JudgeConfig } from '../../config/sections/judge.ts';
import { isObject, type JsonObject } from '../../model/json.ts';
import type { Usage } from '../../model/result.ts';
import { ReplyTooLarge } from '../../net/bounded-fetch.ts';
import { counter } from '../../telemetry/metrics.ts';
import { cutMiddle, estimateTokens } from '../judge/shorten.ts';
import { cutOffCompletion, filledContext, finishedMembers, readCompletion, type Completion } from './completion.ts';
import { CutPromptDetector } from './cut-prompt.ts';
import { openEndpoint, type Endpoint } from './endpoint.ts';
import {
  failureOfRefusal,
  JudgeFailure,
  mayExceedQuotaAlone,
  ranOutOfOutput,
  tooLong,
  type Service,
} from './failure.ts';
import { Limiter, type Waiting } from './limiter.ts';
import { ReplyCache } from './reply-cache.ts';
import { adapt, bodyOf, NEWEST_STYLE, type ChatMessage, type ChatRequest, type RequestStyle } from './request-style.ts';

const TRIAL_TOKENS = 100;
const ROOM_TO_REASON = 4000;
const LONGEST_REASON = 300;

const tokens = counter('judge_tokens', 'Tokens as the judge reported them; input includes cached_input.', ['type']);

export interface Caller extends Waiting {
  /** Told of each paid call, whether or not its answer was usable. */
  spend(usage: Usage): void;
}

/** Structured-output calls to the configured endpoint. Its methods reject with a JudgeFailure. */
export class JudgeClient {
  readonly #judge: JudgeConfig;
  readonly #service: Service;
  readonly #cutPrompts = new CutPromptDetector();
  readonly #endpoint: Endpoint;
  readonly #limiter: Limiter;
  readonly #onUsage: ((usage: Usage) => void) | undefined;
  readonly #cache = new ReplyCache<JsonObject>();
  readonly #styles = new Map<string, RequestStyle>();
  readonly #reasoningModels = new Set<string>();
  readonly #ramblingModels = new Set<string>();

  /** `key` is where its settings are in the config. */
  constructor(judge: JudgeConfig, key: string, onUsage: ((usage: Usage) => void) | undefined) {
    this.#service = { name: 'The judge', key };
    this.#judge = judge;
    this.#endpoint = openEndpoint(judge);
    this.#limiter = new Limiter(this.#service, judge);
    this.#onUsage = onUsage;
  }

  /** Like `complete`, but an identical request reuses the answer, provided that it `isUsable`. */
  ask(request: ChatRequest, caller: Caller, isUsable: (answer: JsonObject) => boolean): Promise<JsonObject> {
    if (this.#judge.reuse_replies === false) return this.complete(request, caller);
    return this.#cache.get(request, caller.signal, () => this.complete(request, caller), isUsable);
  }

  async complete(request: ChatRequest, caller: Caller): Promise<JsonObject> {
    const { model } = request;
    const maxTokens = request.maxTokens + (this.#reasoningModels.has(model) ? ROOM_TO_REASON : 0);
    const bound = (): number | undefined => (this.#ramblingModels.has(model) ? LONGEST_REASON : undefined);
    let completion = await this.#call({ ...request, maxTokens, longestReason: bound() }, caller);
    if (completion.end === 'length' && !isObject(completion.value)) {
      if (filledContext(completion, maxTokens)) {
        const full = new JudgeFailure('verdict_truncated', "The model's context left no room for the judge's answer.");
        throw Object.assign(full, { isTooLong: true, isContextFull: true, finished: finishedMembers(completion.text) });
      }
      // A small model can repeat one sentence without end. Retrying with a higher limit alone would only cost more.
      if (!completion.reasons && completion.text.length > LONGEST_REASON) this.#ramblingModels.add(model);
      const roomier = { ...request, maxTokens: 2 * maxTokens + ROOM_TO_REASON, longestReason: bound() };
      completion = await this.#call(roomier, caller);
    }
    const { text, value, end } = completion;
    if (end === 'content_filter') throw new JudgeFailure(end, "The judge's content filter blocked its answer.");
    if (end === 'refusal') throw new JudgeFailure('judge_refused', 'The judge model refused to grade this turn.');
    if (isObject(value)) return value;
    if (end === 'stop') throw new JudgeFailure('verdict_invalid', "The judge's answer was not a JSON object.");
    const cut = new JudgeFailure('verdict_truncated', "The judge's answer was cut off by the output limit, twice.");
    throw Object.assign(cut, { finished: finishedMembers(text) });
  }

  close(): void {
    this.#limiter.health.close();
  }

  async #call(request: ChatRequest, caller: Caller): Promise<Completion> {
    const completion = await this.#limiter.run((signal) => this.#send(request, caller, signal), caller);
    if (completion.reasons) this.#reasoningModels.add(request.model);
    const cut = this.#cutPrompts.failureOf(request.model, request.messages, completion, this.#service.key);
    if (cut) throw cut;
    return completion;
  }

  #pay(completion: Completion, caller: Caller): Completion {
    const { usage } = completion;
    tokens.inc({ type: 'input' }, usage.inputTokens);
    tokens.inc({ type: 'cached_input' }, usage.cachedInputTokens);
    tokens.inc({ type: 'output' }, usage.outputTokens);
    this.#onUsage?.(usage);
    caller.spend(usage);
    return completion;
  }

  async #send(request: ChatRequest, caller: Caller, signal: AbortSignal): Promise<Completion> {
    const known = this.#styles.get(request.model) ?? NEWEST_STYLE;
    for (let style = known; ;) {
      const body = bodyOf(style, request, this.#judge.reasoning_effort);
      const response = await this.#endpoint(body, signal).catch((error: unknown) => {
        if (error instanceof ReplyTooLarge) this.#pay(cutOffCompletion(request), caller);
        throw error;
      });
      if ('reply' in response) {
        const completion = readCompletion(response.reply, request.messages);
        const problem = `The judge answered with something other than a chat completion. Check ${this.#service.key}.base_url.`;
        if (!completion) throw new JudgeFailure('judge_rejected', problem);
        // Remember a style only once it has worked, because an error message can name a parameter by chance.
        if (style !== known) this.#styles.set(request.model, style);
        return this.#pay(completion, caller);
      }
      const { refusal } = response;
      if (ranOutOfOutput(refusal)) return this.#pay(cutOffCompletion(request), caller);
      if (mayExceedQuotaAlone(refusal)) await this.#blameSize(request, caller, signal);
      const failure = failureOfRefusal(refusal, this.#service);
      const next = failure.isTooLong || failure.cause === 'content_filter' ? undefined : adapt(style, request, refusal);
      if (!next) throw failure;
      style = next;
    }
  }

  /**
   * Finds out whether a refusal was about this prompt's size, by sending a very short version and discarding the answer.
   * If that is refused too, the quota is spent for everyone, and no prompt is shortened for nothing.
   */
  async #blameSize(request: ChatRequest, caller: Caller, signal: AbortSignal): Promise<void> {
    const isLong = ({ role, content }: ChatMessage): boolean =>
      role !== 'system' && estimateTokens(content) > 4 * TRIAL_TOKENS;
    if (!request.messages.some(isLong)) return;
    const messages = request.messages.map((message) =>
      isLong(message) ? { ...message, content: cutMiddle(message.content, TRIAL_TOKENS) } : message,
    );
    await this.#send({ ...request, messages }, caller, signal);
    throw tooLong("The prompt is larger than the judge's quota for a minute, even when shortened. Raise that quota.");
  }
}
