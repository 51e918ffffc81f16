// The peer for Application Insights: a generated decoder, Microsoft's mapping functions, and gzip at Turnmark's level.
// Like Turnmark and the Collector it syncs each request to disk. It never reads one back, and scores nothing.
import { once } from 'node:events';
import { fsyncSync, openSync, writeSync } from 'node:fs';
import { request } from 'node:http';
import { gzipSync } from 'node:zlib';
import { microsoftEnvelopes } from '../../test/support/microsoft-mappers.ts';
import { startServer } from '../../test/support/server.ts';

const headers = { 'content-type': 'application/json', 'content-encoding': 'gzip' };
const QUEUE_BYTES = 16 * 2 ** 20;
const queue = openSync('queue', 'w');
let position = 0;

const { url } = await startServer(async (_request, body, response) => {
  position = (position + writeSync(queue, body, 0, body.length, position)) % QUEUE_BYTES;
  fsyncSync(queue);
  const envelopes = gzipSync(JSON.stringify(microsoftEnvelopes('traces', body)), { level: 1 });
  const [reply] = await once(
    request(`${process.argv[2]}/v2.1/track`, { method: 'POST', headers }).end(envelopes),
    'response',
  );
  response.writeHead(reply.resume().statusCode).end();
});
console.log(`ready ${url}`);
