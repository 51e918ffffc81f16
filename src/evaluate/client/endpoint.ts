import { APIError, OpenAI } from 'openai';
import type { JudgeConfig } from '../../config/sections/judge.ts';
import { isObject, tryParseJson, type JsonObject } from '../../model/json.ts';
import { splitBaseUrl, withDeployment } from './base-url.ts';
import { credentialOf } from './credential.ts';
import { LARGEST_REPLY_BYTES, type Refusal } from './failure.ts';
import { postFetch } from './post-fetch.ts';

export type Endpoint = (body: JsonObject, signal: AbortSignal) => Promise<{ reply: unknown } | { refusal: Refusal }>;

/** The SDK reads OPENAI_* variables as it is constructed, some whatever its options say. They are the app's, not ours. */
function withoutOpenAiVariables<Value>(construct: () => Value): Value {
  const hidden = Object.entries(process.env).filter(([name]) => /^OPENAI_/i.test(name));
  for (const [name] of hidden) delete process.env[name];
  try {
    return construct();
  } finally {
    Object.assign(process.env, Object.fromEntries(hidden));
  }
}

class Client extends OpenAI {
  /** Keeps the whole body: some compatible servers do not put their complaint under `error`. */
  protected override makeStatusError(
    status: number,
    body: object,
    text: string | undefined,
    headers: Headers,
  ): APIError {
    const error = [body].flat()[0];
    return new APIError(status, { said: (isObject(error) && error.error) || error || text }, undefined, headers);
  }
}

export function openEndpoint(judge: JudgeConfig): Endpoint {
  const { baseURL, query, isAzure, scope } = splitBaseUrl(judge.base_url!);
  const credential = credentialOf(judge, scope, (key): Record<string, string> =>
    isAzure ? { 'api-key': key } : { authorization: `Bearer ${key}` },
  );
  const gatewayHeaders = Object.fromEntries(
    Object.entries(judge.headers).map(([name, value]) => [name.toLowerCase(), value]),
  );
  // The limiter's own timeout comes first.
  const timeout = judge.timeout + 1000;
  const client = withoutOpenAiVariables(
    () =>
      new Client({
        baseURL,
        defaultQuery: query,
        // The SDK insists on a key. Each request sets its own header instead, or none for a server that wants none.
        apiKey: 'unused',
        maxRetries: 0,
        timeout,
        logLevel: 'off',
        fetch: postFetch({ mostBytes: LARGEST_REPLY_BYTES, timeoutMs: timeout }),
      }),
  );
  return async (body, signal) => {
    const headers = { authorization: null, ...(await credential.headers()), ...gatewayHeaders };
    try {
      const base = body.model === judge.model ? baseURL : withDeployment(baseURL, body.model as string);
      const response = await client.post(`${base}/chat/completions`, { body, headers, signal }).asResponse();
      return { reply: tryParseJson(await response.text()) };
    } catch (error) {
      if (!(error instanceof APIError) || error.status === undefined) throw error;
      if (error.status === 401) credential.forget();
      return { refusal: { status: error.status, headers: error.headers, error: error.error.said } };
    }
  };
}
