// The peak memory of a sidecar that takes each costly shape of request three times in a row, with the heap that Node has
// in a 1 GiB container. `node bench/large-requests.ts [MEGABYTES] [PART OF A SHAPE'S NAME]`, after a build.
import { readFileSync } from 'node:fs';
import { LARGE } from '../test/faults/large.ts';
import { chatSpans } from '../test/support/otlp.ts';
import { startServer, until } from '../test/support/server.ts';
import { startSidecar } from '../test/support/sidecar.ts';
import { INSTRUMENTATION_KEY } from '../test/support/sinks.ts';

const [megabytes = '60', wanted = ''] = process.argv.slice(2);
const TIMES = 3;
const PATIENCE_MS = 600_000;

console.log('| Shape | Peak, MiB |\n|---|---|');
for (const [shape, requestsOf] of Object.entries(LARGE).filter(([name]) => name.includes(wanted))) {
  await using started = new AsyncDisposableStack();
  const last = chatSpans();
  let hasLast = false;
  // It takes anything, since the tests' strict stand-in needs minutes to check the largest envelopes.
  const azure = await startServer((_request, body, response) => {
    hasLast ||= body.includes(last[0].traceId) && body.includes('turnmark.result.id');
    response.writeHead(200, { 'content-type': 'application/json' }).end('{}');
  });
  started.defer(() => azure.close());
  const config = {
    exporters: {
      app_insights: { connection_string: `InstrumentationKey=${INSTRUMENTATION_KEY};IngestionEndpoint=${azure.url}/` },
    },
    assembly: { late_wait: '200ms' },
  };
  const env = { NODE_OPTIONS: '--max-old-space-size=512' };
  const sidecar = await startSidecar({ config, env });
  started.defer(() => sidecar.stop('SIGKILL').then(() => {}));
  for (const { signal, body } of Array.from({ length: TIMES }, () => requestsOf(Number(megabytes))).flat()) {
    const headers = typeof body === 'string' ? { 'content-type': 'application/json' } : undefined;
    await until(async () => {
      if ((sidecar.child.exitCode ?? sidecar.child.signalCode) !== null) throw new Error(`${shape}: the sidecar died`);
      // A busy sidecar may close the connection before the whole body is sent.
      const response = await sidecar.post(signal, body, headers).catch(() => undefined);
      if (!response) return false;
      if (response.ok || response.status === 503) return response.ok;
      throw new Error(`${shape}: ${response.status} ${await response.text()}`);
    }, PATIENCE_MS);
  }
  await sidecar.sendSpans(last);
  await until(() => hasLast, PATIENCE_MS);
  const peakKb = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${sidecar.child.pid}/status`, 'utf8'))![1];
  console.log(`| ${shape} | ${Math.round(Number(peakKb) / 1024)} |`);
}
