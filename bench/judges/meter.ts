import { once } from 'node:events';
import { createServer, request, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export interface Spending {
  calls: number;
  inputTokens: number;
  outputTokens: number;
}

export interface Meter {
  baseUrl: string;
  /** What was spent since the last time this was called. */
  take(): Spending;
  close(): void;
}

const slots = new Map<string, number>();

/**
 * Stands between one arm and llama.cpp's server, so that every arm's tokens are counted alike, retries included.
 * Each kind of prompt keeps a slot of its own, in which the server reuses the prompt's fixed start.
 */
export async function startMeter(serverUrl: string): Promise<Meter> {
  let spent: Spending = { calls: 0, inputTokens: 0, outputTokens: 0 };
  let baseUrl = '';
  const server = createServer(async (incoming, outgoing) => {
    const body = JSON.parse(await text(incoming));
    const kind = JSON.stringify([baseUrl, body.messages[0].content]);
    if (!slots.has(kind)) slots.set(kind, slots.size);
    // llama.cpp holds a model to JSON only when it has a schema, whereas OpenAI's JSON mode needs none.
    if (body.response_format?.type === 'json_object') body.response_format.schema = { type: 'object' };
    // Not fetch, which gives up on a reply after five minutes.
    const upstream = request(new URL(incoming.url!, serverUrl), {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
    });
    upstream.end(JSON.stringify({ ...body, id_slot: slots.get(kind) }));
    const [response] = (await once(upstream, 'response')) as [IncomingMessage];
    const reply = await text(response);
    const { usage } = JSON.parse(reply);
    spent.calls++;
    spent.inputTokens += usage?.prompt_tokens ?? 0;
    spent.outputTokens += usage?.completion_tokens ?? 0;
    outgoing.writeHead(response.statusCode!, { 'content-type': 'application/json' }).end(reply);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return {
    baseUrl,
    take() {
      const taken = spent;
      spent = { calls: 0, inputTokens: 0, outputTokens: 0 };
      return taken;
    },
    close: () => void server.close(),
  };
}
