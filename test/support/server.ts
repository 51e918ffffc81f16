import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';

export type Handler = (request: IncomingMessage, body: Buffer, response: ServerResponse) => unknown;

/** A loopback HTTP server. The handler is given the whole body, without gzip. */
export async function startServer(handler: Handler, port = 0) {
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (body)
      await handler(request, request.headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body, response);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const address = server.address() as AddressInfo;
  return {
    url: `http://127.0.0.1:${address.port}`,
    port: address.port,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, 'close');
    },
  };
}

/** Polls until `read` gives a truthy value. The limit is there to end a broken test, not to time a working one. */
export async function until<Value>(read: () => Value | Promise<Value>, limitMs = 60_000) {
  const deadline = Date.now() + limitMs;
  while (Date.now() < deadline) {
    const readAt = performance.now();
    const value = await read();
    if (value) return value;
    // A costly condition is asked less often, so that asking does not take the CPU from what is awaited.
    await setTimeout(25 + Math.min(250, 3 * (performance.now() - readAt)));
  }
  throw new Error(`Still false after ${limitMs} ms: ${read.toString()}`);
}
