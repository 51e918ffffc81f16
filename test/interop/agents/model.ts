import assert from 'node:assert/strict';
import type { ServerResponse } from 'node:http';
import { startServer } from '../../support/server.ts';
import { CHAT, type Format, RESPONSES, type Sent } from './model-formats.ts';
import { ANTHROPIC, BEDROCK, GEMINI } from './model-other-formats.ts';
import { threadsApi } from './model-threads.ts';
import { type Ask, flatten, type Reply, type Step } from './plan.ts';

export const MODEL_KEY = 'stand-in-key';

/** One request of the app, and what it was told. `sent` is absent for a scripted failure. */
export type Exchange = ReturnType<Format['read']> & { sent?: Sent };

function sendJson(response: ServerResponse, status: number, body: object) {
  response.writeHead(status, { 'content-type': 'application/json', 'retry-after-ms': '5' }).end(JSON.stringify(body));
}

const FORMATS: [route: RegExp, format: Format, idPrefix: string][] = [
  [/^chat\/completions$/, CHAT, 'chatcmpl-'],
  [/^responses$/, RESPONSES, 'resp_'],
  [/^messages$/, ANTHROPIC, 'msg_'],
  [/^(v1beta\/)?models\//, GEMINI, 'gemini-'],
  [/^model\/.*\/converse$/, BEDROCK, 'bedrock-'],
];

function checkRequest(step: Ask, earlier: Exchange[], exchange: Exchange, body: any) {
  assert.ok(earlier.length < step.replies.length, 'more requests than replies');
  assert.equal(body.n ?? 1, step.n ?? 1, 'n');
  if (earlier.length === 0) assert.ok(exchange.user.at(-1)!.includes(step.query), 'another question');
  const answered = new Map(exchange.results);
  // A framework may keep its hand-off call out of the next agent's history, or give results as the user's text.
  // Gemini's calls have no ids.
  if (!step.handoff && !step.shown && !body.contents)
    for (const call of earlier.at(-1)?.sent?.calls ?? []) assert.ok(answered.has(call.id), `no result for ${call.id}`);
}

/**
 * A model server that gives each step its own base URL and that step's replies in order.
 * Any request off the script is refused and kept in `faults`.
 */
export async function startModel(scenarios: Record<string, { steps: Step[] }>) {
  const scripts = new Map<string, { step: Step; exchanges: Exchange[] }>();
  const threads = new Map<string, any[]>();
  const faults: string[] = [];

  function answer(key: string, route: string, body: any, response: ServerResponse) {
    const { step, exchanges } = scripts.get(key)!;
    if (step.op === 'embed' && route === 'embeddings') {
      const vector = Float32Array.of(0.25, -0.5, 0.75);
      const embedding = body.encoding_format === 'base64' ? Buffer.from(vector.buffer).toString('base64') : [...vector];
      const data = [{ object: 'embedding', index: 0, embedding }];
      return sendJson(response, 200, {
        object: 'list',
        model: body.model,
        data,
        usage: { prompt_tokens: 9, total_tokens: 9 },
      });
    }
    const [, format, idPrefix] = FORMATS.find(([pattern]) => pattern.test(route)) ?? [];
    assert.ok(format && step.op === 'ask', 'no such route');
    const exchange: Exchange = format.read(body);
    checkRequest(step, exchanges, exchange, body);
    const scripted = step.replies[exchanges.length];
    const {
      status,
      calls = [],
      ...reply
    }: Reply = scripted.outputTool
      ? { calls: [{ name: scripted.outputTool, arguments: JSON.parse(scripted.text!) }] }
      : scripted;
    exchanges.push(exchange);
    if (status)
      return sendJson(response, status, { error: { type: 'server_error', code: null, message: 'Scripted failure.' } });

    const id = `${key}-${exchanges.length}`;
    // The tools of a stored agent are not in the request.
    const declared = body.agent_reference ? Object.keys(step.tools ?? {}) : exchange.tools;
    exchange.sent = {
      ...reply,
      id: `${idPrefix}${id}`,
      calls: calls.map((call, index) => {
        const name = declared.find((tool) => tool.endsWith(call.name));
        assert.ok(name, `${call.name} is not among ${declared.join()}`);
        return { ...call, name, id: `call_${id}-${index + 1}` };
      }),
    };
    if (!body.stream && !route.endsWith(':streamGenerateContent'))
      return sendJson(response, 200, format.whole(exchange.sent, { model: 'gpt-4.1-mini', ...body }));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of format.stream(exchange.sent, { model: 'gpt-4.1-mini', ...body })) response.write(event);
    response.end();
  }

  const server = await startServer((request, body, response) => {
    try {
      const [, key, route] = /^\/([\w-]+)\/(?:openai\/)?(?:v1\/)?([^?]+)/.exec(request.url!) ?? [];
      assert.ok(scripts.has(key), 'no such route');
      const { authorization, 'x-api-key': anthropicKey, 'x-goog-api-key': geminiKey } = request.headers;
      assert.equal(anthropicKey ?? geminiKey ?? authorization?.replace(/^Bearer /, ''), MODEL_KEY);
      const json = request.method === 'POST' ? JSON.parse(body.toString()) : undefined;
      // LiveKit opens its connection early with this request.
      if (route === 'models') return sendJson(response, 200, { object: 'list', data: [] });
      if (!route.startsWith('threads/')) return answer(key, route, json, response);
      const { step, exchanges } = scripts.get(key)!;
      const handle = threadsApi(step as Ask, key, exchanges, threads);
      sendJson(response, 200, handle(request.method!, new URL(request.url!, server.url), json));
    } catch (error) {
      faults.push(`${request.method} ${request.url}: ${(error as Error).message}`);
      sendJson(response, 400, { error: { message: faults.at(-1) } });
    }
  });

  // A JSON copy, so that a step which several scenarios share gets a URL in each.
  const plans: Record<string, { steps: Step[] }> = JSON.parse(JSON.stringify(scenarios));
  for (const [name, { steps }] of Object.entries(plans)) {
    for (const [index, step] of flatten(steps)
      .filter((each) => each.op === 'ask' || each.op === 'embed')
      .entries()) {
      scripts.set(`${name}-${index + 1}`, { step, exchanges: [] });
      step.url = `${server.url}/${name}-${index + 1}`;
    }
  }
  const exchangesOf = (step: Ask) => scripts.get(new URL(step.url!).pathname.slice(1))!.exchanges;
  return { plans, faults, exchangesOf, close: () => server.close() };
}
