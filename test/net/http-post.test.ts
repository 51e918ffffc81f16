import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { httpPost } from '../../src/net/http-post.ts';
import { free } from '../../src/otlp/buffers.ts';

/** More than the system's socket buffers hold, so that the write is still under way when the answer arrives. */
const BODY_BYTES = 32 * 2 ** 20;
const digestOf = (bytes: Buffer) => createHash('sha256').update(bytes).digest('hex');

/** Answers at the first bytes, and reads the rest a little later. */
async function postToHastyServer(status: number) {
  const { promise: received, resolve } = Promise.withResolvers<Buffer>();
  const server = createServer((socket) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const finish = () => {
      const request = Buffer.concat(chunks);
      resolve(request.subarray(request.indexOf('\r\n\r\n') + 4));
      socket.destroy();
    };
    socket.on('error', () => {}).on('close', finish);
    socket.on('data', (chunk: Buffer) => {
      if (chunks.push(chunk) === 1) {
        socket.pause().write(`HTTP/1.1 ${status} Early\r\ncontent-length: 0\r\n\r\n`);
        void sleep(100).then(() => socket.resume());
      }
      if ((size += chunk.length) >= BODY_BYTES + chunks[0].indexOf('\r\n\r\n') + 4) finish();
    });
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');

  const body = randomBytes(BODY_BYTES);
  const sent = Buffer.from(body);
  const options = { headers: {}, signal: new AbortController().signal, timeoutMs: 20_000, mostBytes: 100 };
  const reply = await httpPost(new URL(`http://127.0.0.1:${(server.address() as any).port}`), body, options);
  free(body.fill(0));
  return { status: reply.status, sent, received: await received };
}

test('a body that is accepted early is still sent whole before the caller may free it', async () => {
  const { status, sent, received } = await postToHastyServer(200);
  expect([status, digestOf(received)]).toEqual([200, digestOf(sent)]);
});

test('a body that is refused early is cut off, so that no freed memory is sent', async () => {
  const { status, sent, received } = await postToHastyServer(413);
  expect(received.length).toBeLessThan(BODY_BYTES);
  expect([status, digestOf(received)]).toEqual([413, digestOf(sent.subarray(0, received.length))]);
});
