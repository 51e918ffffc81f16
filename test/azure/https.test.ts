import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { connect, type AddressInfo, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer as createTlsServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { selfSigned } from '../support/certificate.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { startJudge } from '../support/judge.ts';
import { chatSpans } from '../support/otlp.ts';
import { startServer, until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { INSTRUMENTATION_KEY, startAppInsights, startOtlpSink } from '../support/sinks.ts';

const identity = selfSigned('*.cloud.invalid');
const files = tempDir({
  'cert.pem': identity.cert,
  'key.pem': identity.key,
  // A client that went past the proxy fails here, without asking any name server.
  'no-names.cjs': `const dns = require('node:dns'), { lookup } = dns;
    dns.lookup = (host, ...rest) => host.endsWith('.invalid') ? rest.at(-1)(new Error('Not proxied')) : lookup(host, ...rest);`,
});
const TRUST = { NODE_EXTRA_CA_CERTS: join(files, 'cert.pem') };

async function listen(server: Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

const splice = (socket: Socket, port: number) => pipeline(socket, connect(port, '127.0.0.1'), socket, () => {});

/** Puts TLS in front of a stand-in, and gives its port. */
function withTls(standIn: { port: number; close(): Promise<void> }) {
  onTestFinished(() => standIn.close());
  return listen(createTlsServer(identity, (socket) => splice(socket, standIn.port)));
}

/** Tunnels `NAME.cloud.invalid` to that name's port, for those who know the password. */
async function startProxy(ports: Record<string, number>) {
  const asked = new Set<string>();
  const server = createHttpServer((request, response) => asked.add(request.url!) && response.writeHead(502).end());
  server.on('connect', ({ url, headers }, socket: Socket) => {
    asked.add(url!);
    const port = ports[url!.replace('.cloud.invalid:443', '')];
    if (!port || headers['proxy-authorization'] !== `Basic ${btoa('user:p@ss')}`)
      return socket.end('HTTP/1.1 407 No\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    return splice(socket, port);
  });
  const url = `http://user:p%40ss@127.0.0.1:${await listen(server)}`;
  const env = { HTTPS_PROXY: url, HTTP_PROXY: url, NODE_OPTIONS: `--require ${join(files, 'no-names.cjs')}` };
  return { asked, env };
}

test('every client reaches https through the proxy and a private authority, and loopback directly', async () => {
  const [ingestion, judge, local] = [await startAppInsights(), await startJudge(), await startOtlpSink()];
  const alerts: string[] = [];
  const hook = await startServer(
    (_request, body, response) => alerts.push(JSON.parse(body.toString()).kind) && response.end(),
  );
  const safety = await startServer((_request, _body, response) =>
    response.end(JSON.stringify({ categoriesAnalysis: [{ category: 'Violence', severity: 6 }] })),
  );
  const proxy = await startProxy({
    ingestion: await withTls(ingestion),
    judge: await withTls(judge),
    hook: await withTls(hook),
    safety: await withTls(safety),
  });
  const config = {
    exporters: {
      app_insights: {
        connection_string: `InstrumentationKey=${INSTRUMENTATION_KEY};IngestionEndpoint=https://ingestion.cloud.invalid/`,
      },
      otlp: { endpoint: `https://127.0.0.1:${await withTls(local)}` },
      'otlp/plain': { endpoint: local.url },
    },
    judge: {
      base_url: 'https://judge.cloud.invalid/v1',
      model: 'stand-in',
      content_safety: { endpoint: 'https://safety.cloud.invalid', api_key: 'key' },
    },
    alerts: {
      webhooks: [{ url: 'https://hook.cloud.invalid/a' }],
      quality: { floor: 1, min_sample: 1 },
      check_every: '100ms',
    },
    evals: [
      { name: 'live', evaluators: [{ evaluator: 'builtin.relevance' }, { evaluator: 'builtin.violence' }] },
      { name: 'often', trigger: { cron: '*/2 * * * * *' }, evaluators: [{ evaluator: 'builtin.fluency' }] },
      { name: 'asked', source: { type: 'traces', max_traces: 1 }, evaluators: [{ evaluator: 'builtin.coherence' }] },
    ],
  };
  const sidecar = await startSidecar({ config, env: { ...TRUST, ...proxy.env } });
  await sidecar.sendSpans(chatSpans());
  await until(() => ingestion.rows('customEvents').length === 3 && local.spans.length === 10 && alerts.length > 0);
  const run = await runCli(
    ['eval', 'run', 'start', '--eval', 'asked', '--project-endpoint', sidecar.urls.admin, '-o', 'json'],
    {
      cwd: sidecar.dir,
      env: proxy.env,
    },
  );
  expect(run.json().result_counts).toMatchObject({ passed: 1 });
  expect(judge.calls.flatMap(({ keys }) => keys).toSorted()).toEqual(['coherence', 'fluency', 'relevance']);
  expect([...proxy.asked].toSorted()).toEqual(
    ['hook', 'ingestion', 'judge', 'safety'].map((name) => `${name}.cloud.invalid:443`),
  );
});

test('nothing is sent to a server whose certificate is not trusted', async () => {
  const [sink, judge] = [await startOtlpSink(), await startJudge()];
  const config = {
    exporters: { otlp: { endpoint: `https://127.0.0.1:${await withTls(sink)}` } },
    judge: { base_url: `https://127.0.0.1:${await withTls(judge)}/v1`, model: 'stand-in' },
  };
  const sidecar = await startSidecar({ config });
  await sidecar.sendSpans(chatSpans());
  await until(() => /"exporter".*NODE_EXTRA_CA_CERTS/.test(sidecar.output.stderr));
  await until(() => /The judge .*NODE_EXTRA_CA_CERTS/.test(sidecar.output.stderr));
  expect([sink.requests.length, judge.calls.length]).toEqual([0, 0]);
});

test('the commands reach an admin port that has TLS', async () => {
  const tls = { cert_file: join(files, 'cert.pem'), key_file: join(files, 'key.pem') };
  const sidecar = await startSidecar({ config: { admin: { listen: '127.0.0.1:0', tls } } });
  expect(sidecar.urls.admin).toMatch(/^https:/);
  const listed = await runCli(['schedule', 'list', '-o', 'json'], { cwd: sidecar.dir, env: TRUST });
  expect(listed.stdout).toContain('"default"');
});
