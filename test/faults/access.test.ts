import { readdirSync, readFileSync } from 'node:fs';
import { request, type RequestOptions } from 'node:https';
import { join } from 'node:path';
import { credentials } from '@grpc/grpc-js';
import { expect, test } from 'vitest';
import { selfSigned } from '../support/certificate.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { INSTRUMENTATION_KEY } from '../support/sinks.ts';
import { grpcClient } from './clients.ts';
import { checkInvariants } from './invariants.ts';
import { startRig } from './rig.ts';
import { bulk, exchangeOf } from './traffic.ts';

const listen = '127.0.0.1:0';

/** The status, or undefined where the connection is refused. */
function overHttps(url: string, options: RequestOptions, body?: Buffer) {
  return new Promise<number | undefined>((resolve) => {
    request(url, { ...options, agent: false }, (response) => resolve(response.resume().statusCode))
      .on('error', () => resolve(undefined))
      .end(body);
  });
}

test('each listener serves TLS, and takes only its token and the client certificates that it trusts', async () => {
  const [server, client, stranger] = [selfSigned('localhost'), selfSigned(), selfSigned()];
  const dir = tempDir({ 'cert.pem': server.cert, 'key.pem': server.key, 'clients.pem': client.cert });
  const tls = { cert_file: 'cert.pem', key_file: 'key.pem' };
  const receiver = { listen, token: 'right', tls: { ...tls, client_ca_file: 'clients.pem' } };
  const sidecar = await startSidecar({
    dir,
    config: { receivers: { http: receiver, grpc: receiver }, admin: { listen, tls } },
  });
  const { urls } = sidecar;
  const { body } = bulk(100);

  async function send(identity: typeof client | undefined, token: string) {
    const authorization = `Bearer ${token}`;
    const headers = { authorization, 'content-type': 'application/x-protobuf' };
    const status = await overHttps(
      `${urls.http}/v1/traces`,
      { method: 'POST', headers, ca: server.cert, ...identity },
      body,
    );
    const [key, cert] = [identity?.key, identity?.cert].map((pem) => (pem ? Buffer.from(pem) : null));
    const grpc = grpcClient(urls.grpc, { tls: credentials.createSsl(Buffer.from(server.cert), key, cert) });
    const error = await grpc.call('traces', body, { authorization }).finally(() => grpc.close());
    return [status, error?.code ?? 0];
  }
  expect(await send(client, 'right')).toEqual([200, 0]);
  expect(await send(client, 'wrong')).toEqual([401, 16]);
  expect(await send(stranger, 'right')).toEqual([undefined, 14]);
  expect(await send(undefined, 'right')).toEqual([undefined, 14]);
  await expect(fetch(`${urls.http.replace('https', 'http')}/v1/traces`)).rejects.toThrow('fetch failed');
  expect(await overHttps(`${urls.admin}/readyz`, { ca: server.cert })).toBe(200);
  expect(await sidecar.stop()).toBe(0);
});

test('a key that is not the certificate’s is named as the cause, and not shown', async () => {
  const { key } = selfSigned();
  const config = {
    admin: { listen, tls: { cert_file: 'cert.pem', key_file: 'key.pem' } },
    receivers: { http: { listen }, grpc: false },
  };
  const cwd = tempDir({ 'turnmark.yaml': config, 'cert.pem': selfSigned().cert, 'key.pem': key });
  const { code, stderr } = await runCli(['serve', '--debug'], { cwd });
  expect([code, stderr]).toEqual([1, expect.stringMatching(/files of admin\.tls: .*mismatch/)]);
  expect(stderr).not.toContain(key.split('\n')[1]);
});

test('no key or token shows anywhere, even when every server echoes it in a refusal', async () => {
  const [judgeKey, exporterKey, adminToken, wrongToken] = ['judge', 'exporter', 'admin', 'wrong'].map(
    (name) => `${name}-9f3c71d2`,
  );
  const config = {
    admin: { listen, token: adminToken },
    judge: { api_key: judgeKey },
    exporters: { otlp: { headers: { 'x-api-key': exporterKey } } },
  };
  const rig = await startRig({ config });
  const { sidecar } = rig;
  rig.judgeFault = ({ headers }) => ({ status: 401, error: { message: JSON.stringify(headers) } });
  rig.otlp.misbehave = ({ headers }) => ({ status: 401, body: JSON.stringify(headers) });
  rig.azure.misbehave = ({ body }) => ({ status: 403, body });
  const exchange = exchangeOf(3);
  await rig.sendExchange(exchange);
  await sidecar.scoredTurns(3);
  for (const exporter of ['otlp', 'app_insights'])
    await until(() => sidecar.metric('turnmark_export_failures_total', { exporter }));

  const { traceId, query, response } = exchange.turns[0];
  const paths = ['status', 'overview', 'schedules', 'turns', 'turns/1'].map((path) => `/api/v1/${path}`);
  const get = (path: string, token: string) =>
    fetch(sidecar.urls.admin + path, { headers: { authorization: `Bearer ${token}` } });
  const replies = await Promise.all([
    ...[...paths, '/metrics'].map((path) => get(path, adminToken)),
    get(paths[0], wrongToken),
  ]);
  expect(replies.map(({ status }) => status)).toEqual([200, 200, 200, 200, 200, 200, 401]);
  const commands = await Promise.all(
    [['doctor'], ['explain', traceId]].map((args) => runCli([...args, '--debug'], { cwd: sidecar.dir })),
  );
  rig.judgeFault = rig.otlp.misbehave = rig.azure.misbehave = undefined;
  // One call was doctor's.
  rig.judge.calls.splice(3);
  expect((await checkInvariants(rig)).outcomes.judge_auth).toBe(3);

  const shown = [
    ...(await Promise.all(replies.map((reply) => reply.text()))),
    ...[sidecar.output, ...commands].flatMap(({ stdout, stderr }) => [stdout, stderr]),
    ...[...rig.otlp.requests, ...rig.azure.requests].map(({ body }) => body.toString()),
    ...readdirSync(sidecar.dataDir)
      .filter((name) => name.includes('.db'))
      .map((name) => readFileSync(join(sidecar.dataDir, name), 'latin1')),
  ].join();
  expect([judgeKey, exporterKey, adminToken, wrongToken].filter((secret) => shown.includes(secret))).toEqual([]);
  expect([INSTRUMENTATION_KEY, query, response].filter((text) => sidecar.output.stderr.includes(text))).toEqual([]);
});
