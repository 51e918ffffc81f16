import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { retryAfterMs } from '../../src/net/retry.ts';
import { probeExporter } from '../../src/export/exporter.ts';
import { checkedPayload } from '../../src/otlp/payload.ts';
import { tempDir } from '../support/cli.ts';
import { encodeLogs } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { configFor, encodeMetric, numbered, sinkFor, spansNamed, startRig, type Kind } from './harness.ts';

test.each(['gzip', 'none'])(
  'with compression %s, a matching entry leaves as the bytes that arrived',
  async (compression) => {
    const bodies: Buffer[] = [];
    const server = createServer(async (request, response) => response.end(void bodies.push(await buffer(request))));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const rig = await startRig('otlp', { endpoint: `http://127.0.0.1:${(server.address() as any).port}`, compression });
    const plain = spansNamed(numbered(500));
    const payload = checkedPayload('traces', plain, compression === 'gzip' ? gzipSync(plain, { level: 9 }) : undefined);
    await rig.log.append(payload).then(rig.drained);
    expect(bodies).toEqual([payload.bytes]);
  },
);

test.each(['gzip', 'none'])(
  'with compression %s, small entries merge into a request per signal',
  async (compression) => {
    const rig = await startRig('otlp', { compression });
    await Promise.all(
      numbered(50).flatMap((name, index) => [
        rig.send('traces', spansNamed([name]), { gzip: index % 2 === 0 }),
        rig.send('logs', encodeLogs([{ body: name }])),
      ]),
    );
    await rig.drained();
    expect(rig.sink.requests.map(({ records }: any) => records.length)).toEqual([50, 50]);
    expect(rig.sink.names()).toEqual(numbered(50));
  },
);

test('as many requests as `concurrency` are under way at once', async () => {
  const rig = await startRig('otlp', { concurrency: 3 });
  rig.sink.misbehave = () => 'hang';
  for (const name of numbered(6))
    await rig.send('traces', spansNamed([name], { attributes: { text: 'x'.repeat(200_000) } }));
  await until(() => rig.sink.requests.length >= 3);
  await rig.exporter.stop(100);
  expect(rig.sink.requests).toHaveLength(3);
});

test('each signal goes to its own URL with the headers, and one without a URL is counted', async () => {
  const rig = await startRig('otlp', (sink) => ({
    traces_endpoint: `${sink.url}/spans/v1/traces?tenant=7`,
    logs_endpoint: `${sink.url}/v1/logs`,
    headers: { 'X-Api-Key': 'k-123\n' },
  }));
  await rig.sendSpans('a');
  await rig.send('metrics', encodeMetric({ gauge: { dataPoints: [{ asInt: 1 }] } })).then(rig.drained);
  expect(rig.sink.requests).toMatchObject([{ path: '/spans/v1/traces?tenant=7', headers: { 'x-api-key': 'k-123' } }]);
  expect(await rig.counts('dropped')).toEqual({ no_endpoint: 1 });
});

test("an error quotes neither the URL's secrets nor the server's reply", async () => {
  const rig = await startRig('otlp', (sink) => ({
    endpoint: `${sink.url.replace('//', '//me:hidden@')}/hidden?key=hidden`,
  }));
  rig.sink.misbehave = () => ({ status: 403, body: 'hidden' });
  await rig.sendSpans('a');
  expect(await until(() => rig.exporter.status().lastError)).not.toContain('hidden');
  expect(rig.sink.requests[0].path).toBe('/hidden/v1/traces?key=hidden');
});

/** Makes `az` a script of the test's own, and the only one on the path. */
function stubAzureCli(script: string) {
  const dir = tempDir({ az: `#!/bin/sh\n${script}\n` });
  chmodSync(join(dir, 'az'), 0o755);
  vi.stubEnv('PATH', dir);
  onTestFinished(() => void vi.unstubAllEnvs());
  return dir;
}

test.each<Kind>(['otlp', 'app_insights'])('%s keeps an Entra token until it is refused', async (kind) => {
  const dir = stubAzureCli(`echo "$@" >> "$0.calls"; echo '{"accessToken":"token-'$$'","expires_on":4000000000}'`);
  const rig = await startRig(kind, { auth: 'azure_cli' });
  rig.sink.misbehave = () => (rig.sink.requests.length === 2 ? { status: 401 } : undefined);
  for (const name of ['a', 'b']) await rig.sendSpans(name).then(rig.drained);
  const [first, second, third] = rig.sink.requests.map(({ headers }: any) => headers.authorization);
  expect(first).toMatch(/^Bearer token-\d+$/);
  expect([second === first, third === first]).toEqual([true, false]);
  expect(readFileSync(join(dir, 'az.calls'), 'utf8')).toContain('https://monitor.azure.com');
});

test('a failed sign-in names its fix', async () => {
  stubAzureCli('echo "hidden detail" >&2; exit 1');
  const sink = await sinkFor('app_insights');
  const error = await probeExporter(configFor('app_insights', { ...sink.settings, auth: 'azure_cli' })).catch(
    (thrown) => thrown,
  );
  expect(error.suggestion).toContain('az login');
  expect(error.message).not.toContain('hidden');
  expect(sink.requests).toEqual([]);
});

test('Retry-After is seconds or a date, and at most a day', () => {
  expect(retryAfterMs({ 'retry-after': '2' })).toBe(2000);
  expect(retryAfterMs(new Headers({ 'retry-after': '2', 'retry-after-ms': '150' }))).toBe(150);
  expect(retryAfterMs({ 'retry-after': 'Fri, 01 Jan 2100 00:00:00 GMT' })).toBe(86_400_000);
  expect(retryAfterMs({ 'retry-after': 'soon' })).toBeUndefined();
});
