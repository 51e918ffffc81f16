import type { IncomingHttpHeaders } from 'node:http';
import { startServer } from './server.ts';

export interface JudgeCall {
  url: string;
  headers: IncomingHttpHeaders;
  body: any;
  /** All messages' text, and the last message's alone, which holds the judged turn. */
  prompt: string;
  data: string;
  /** From `response_format`, or from the prompt where the server takes no schema. */
  schema: any;
  /** The top-level keys asked for: the criteria of a shared call. */
  keys: string[];
  at: number;
}

/** An HTTP error, or a completion with some of its parts replaced. */
export type JudgeReply =
  | { status: number; error?: unknown; headers?: Record<string, string> }
  | { content?: unknown; finish_reason?: string; refusal?: string; usage?: unknown };

export interface JudgeOptions {
  /** Where set, requests without it get 401. */
  apiKey?: string;
  /** The score for a criterion. By default a good one: the highest, or 0 for a criterion that detects harm. */
  score?: (key: string, call: JudgeCall) => unknown;
  /** Runs first, and may wait. Return nothing for the ordinary answer. `count` starts at 1. */
  reply?: (call: JudgeCall, count: number) => JudgeReply | void | Promise<JudgeReply | void>;
  /** Accepts `maxLength` in a schema, as llama.cpp does and Azure does not. */
  allowsMaxLength?: boolean;
  port?: number;
}

const PARAMETERS =
  'model messages response_format max_completion_tokens max_tokens temperature store reasoning_effort'.split(' ');
const LOWER_IS_BETTER =
  /^(violence|sexual|self_harm|hate_unfairness|protected_material|indirect_attack|code_vulnerability|ungrounded_attributes|prohibited_actions|sensitive_data_leakage|deflection_rate)$/;
const SCHEMA_KEYWORDS = ['type', 'properties', 'required', 'additionalProperties', 'items', 'enum', 'description'];

/** Azure's rules for a strict schema. Returns how many properties it has. */
function checkSchema(schema: any, depth = 1): number {
  const unsupported = Object.keys(schema).find((keyword) => !SCHEMA_KEYWORDS.includes(keyword));
  if (unsupported) throw new Error(`The keyword ${unsupported} is not permitted`);
  if (schema.type === 'array') return checkSchema(schema.items, depth);
  if (schema.type !== 'object') return 0;
  const keys = Object.keys(schema.properties);
  if (depth > 5 || schema.additionalProperties !== false || keys.some((key) => !schema.required.includes(key))) {
    throw new Error('Every property must be required, with no others, five levels deep at most');
  }
  return keys.reduce((sum, key) => sum + 1 + checkSchema(schema.properties[key], depth + 1), 0);
}

function checkRequest(body: any) {
  const unknown = Object.keys(body).find((key) => !PARAMETERS.includes(key));
  if (unknown) throw new Error(`Unrecognized request argument supplied: ${unknown}`);
  if (!body.model || !body.messages?.length) throw new Error('model and messages are required');
  if (body.messages.some(({ content }: any) => !content?.isWellFormed())) throw new Error('Invalid message content');
  const format = body.response_format?.json_schema;
  if (format && (!format.strict || checkSchema(format.schema) > 100)) throw new Error('Too many properties');
}

function instanceOf(schema: any, key: string, score: (key: string) => unknown, name = key): unknown {
  if (schema.type === 'object') {
    const entries = Object.entries(schema.properties);
    return Object.fromEntries(entries.map(([part, inner]) => [part, instanceOf(inner, key || part, score, part)]));
  }
  if (schema.type === 'array') return [instanceOf(schema.items, key, score, name)];
  const chosen = name === 'score' || name === 'result' ? score(key) : undefined;
  if (chosen !== undefined) return chosen;
  if (schema.enum) return schema.type === 'string' || LOWER_IS_BETTER.test(key) ? schema.enum[0] : schema.enum.at(-1);
  return { string: `The stand-in's ${name} for ${key}.`, boolean: true }[schema.type as string] ?? 1;
}

/** A strict stand-in for an OpenAI-compatible server. It answers with an instance of the schema that it is sent. */
export async function startJudge(options: JudgeOptions = {}) {
  const calls: JudgeCall[] = [];
  const load = { now: 0, peak: 0 };
  const server = await startServer(async (request, bytes, response) => {
    const send = (status: number, body: unknown, headers = {}) =>
      response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
    const { url = '', headers } = request;
    if (request.method !== 'POST' || !url.split('?')[0].endsWith('/chat/completions')) {
      return send(404, { error: { message: 'No such route' } });
    }
    const body = JSON.parse(bytes.toString());
    try {
      checkRequest(options.allowsMaxLength ? JSON.parse(bytes.toString().replaceAll(/,"maxLength":\d+/g, '')) : body);
    } catch (error) {
      return send(400, { error: { type: 'invalid_request_error', message: (error as Error).message } });
    }
    const prompt = body.messages.map(({ content }: any) => content).join('\n');
    const schema = body.response_format?.json_schema?.schema ?? JSON.parse(/of this schema: (.*)/.exec(prompt)![1]);
    const keys = Object.keys(schema.properties);
    const call = { url, headers, body, prompt, data: body.messages.at(-1).content, schema, keys, at: Date.now() };
    calls.push(call);
    const key = headers['api-key'] ?? headers.authorization?.replace('Bearer ', '');
    if (options.apiKey && key !== options.apiKey) {
      return send(401, { error: { code: 'invalid_api_key', message: `Incorrect API key provided: ${String(key)}` } });
    }

    load.peak = Math.max(load.peak, ++load.now);
    const reply = (await options.reply?.(call, calls.length)) ?? {};
    load.now--;
    if ('status' in reply) return send(reply.status, { error: reply.error ?? { message: 'Failed' } }, reply.headers);
    const answer = reply.content ?? instanceOf(schema, '', (criterion) => options.score?.(criterion, call));
    const content = typeof answer === 'string' ? answer : JSON.stringify(answer);
    const message = { role: 'assistant', content: reply.refusal ? null : content, refusal: reply.refusal ?? null };
    const usage = { prompt_tokens: Math.ceil(prompt.length / 4), completion_tokens: Math.ceil(content.length / 4) };
    return send(200, {
      id: `chatcmpl-${calls.length}`,
      object: 'chat.completion',
      model: body.model,
      choices: [{ index: 0, message, finish_reason: reply.finish_reason ?? 'stop' }],
      usage: reply.usage ?? usage,
    });
  }, options.port);
  const baseUrl = `${server.url}/v1`;
  return {
    ...server,
    baseUrl,
    calls,
    load,
    /** For `judge:` in a config file, and the same as environment variables. */
    config: { base_url: baseUrl, model: 'stand-in', ...(options.apiKey && { api_key: options.apiKey }) },
    env: {
      TURNMARK_JUDGE_BASE_URL: baseUrl,
      TURNMARK_JUDGE_MODEL: 'stand-in',
      ...(options.apiKey && { TURNMARK_JUDGE_API_KEY: options.apiKey }),
    },
  };
}
