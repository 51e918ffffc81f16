import type { ContentSafetyConfig } from '../../config/sections/judge.ts';
import { isObject, tryParseJson, type JsonObject } from '../../model/json.ts';
import { boundedFetch } from '../../net/bounded-fetch.ts';
import { credentialOf, type Credential } from './credential.ts';
import { failureOfRefusal, JudgeFailure, LARGEST_REPLY_BYTES, type Service } from './failure.ts';
import { Limiter, type Waiting } from './limiter.ts';
import { ReplyCache } from './reply-cache.ts';

const post = boundedFetch(LARGEST_REPLY_BYTES);
const SCOPE = 'https://cognitiveservices.azure.com/.default';

export type Operation = 'analyze' | 'shieldPrompt' | 'detectProtectedMaterial';

/** Azure AI Content Safety's text operations. */
export class ContentSafety {
  readonly #service: Service;
  readonly #endpoint: string;
  readonly #credential: Credential;
  readonly #limiter: Limiter;
  readonly #cache = new ReplyCache<JsonObject>();

  constructor(config: ContentSafetyConfig, limits: { concurrency: number; timeout: number }, judgeKey: string) {
    this.#service = { name: 'Content Safety', key: `${judgeKey}.content_safety` };
    this.#endpoint = config.endpoint.replace(/\/+$/, '');
    this.#credential = credentialOf(config, SCOPE, (key) => ({ 'ocp-apim-subscription-key': key }));
    this.#limiter = new Limiter(this.#service, limits);
  }

  /** Identical requests share a call, which is how the four harm categories cost one. Rejects with a JudgeFailure. */
  call(operation: Operation, body: JsonObject, waiting: Waiting): Promise<JsonObject> {
    return this.#cache.get([operation, body], waiting.signal, () =>
      this.#limiter.run((signal) => this.#send(operation, body, signal), waiting),
    );
  }

  close(): void {
    this.#limiter.health.close();
  }

  async #send(operation: Operation, body: JsonObject, signal: AbortSignal): Promise<JsonObject> {
    const response = await post(`${this.#endpoint}/contentsafety/text:${operation}?api-version=2024-09-01`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(await this.#credential.headers()) },
      body: JSON.stringify(body),
      redirect: 'manual',
      signal,
    });
    const { ok, status, headers } = response;
    const reply = tryParseJson(await response.text());
    if (status === 401) this.#credential.forget();
    if (!ok)
      throw failureOfRefusal({ status, headers, error: isObject(reply) ? reply.error : undefined }, this.#service);
    if (!isObject(reply)) throw new JudgeFailure('verdict_invalid', "Content Safety's answer was not a JSON object.");
    return reply;
  }
}
