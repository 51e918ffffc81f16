import { randomBytes } from 'node:crypto';
import { readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { probeExporter, startExporter } from '../../src/export/exporter.ts';
import { checkedPayload } from '../../src/otlp/payload.ts';
import { SqliteLog } from '../../src/log/sqlite/sqlite-log.ts';
import { tempDir } from '../support/cli.ts';
import { encodeLogs } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { configFor, countsOf, numbered, sinkFor, spansNamed, startRig, type Kind } from './harness.ts';

// Only the waits between attempts are shortened; a server's own Retry-After is not.
vi.mock('../../src/net/retry.ts', async (original) => ({ ...(await original()), backoffMs: () => 15 }));

const hasPoison = ({ body }: any) => body.includes('poison');

describe.each<Kind>(['otlp', 'app_insights'])('%s', (kind) => {
  const outages = ['reset', 'hang', 401, 402, 403, 404, 429, 439, 500, 503, 400, 413, 301];
  test.each(outages)('keeps everything in the log while every request gets %s', async (fault) => {
    const rig = await startRig(kind, fault === 'hang' ? { timeout: '100ms' } : {});
    rig.sink.misbehave = () => (typeof fault === 'number' ? { status: fault } : fault);
    await rig.sendSpans('a', 'b', 'c');
    await until(() => rig.sink.requests.length >= (fault === 'hang' ? 2 : 12));
    expect(rig.exporter.status()).toMatchObject({
      lastDeliveredAt: null,
      lastError: expect.stringContaining(rig.sink.url),
    });
    expect(rig.exporter.status().backlog.bytes).toBe(rig.sentBytes);
    expect(await rig.counts('dropped')).toEqual({});

    rig.sink.misbehave = undefined;
    await rig.drained();
    expect(new Set(rig.sink.names())).toEqual(new Set(['a', 'b', 'c']));
    expect(await rig.counts('delivered')).toEqual({ traces: 3 });
    expect(rig.exporter.status().lastError).toBeNull();
  });

  test('delivers after a restart what a dead destination did not take', async () => {
    const dead = await sinkFor(kind);
    dead.misbehave = () => 'reset';
    const rig = await startRig(kind, () => dead.settings);
    await rig.sendSpans('a');
    await until(() => rig.exporter.status().lastError);
    await rig.restart(rig.sink.settings);
    await rig.drained();
    expect(rig.sink.names()).toEqual(['a']);
  });

  test('commits nothing past a batch that is still under way', async () => {
    const rig = await startRig(kind);
    rig.sink.misbehave = ({ body }: any) => (body.includes('slow') ? 'hang' : undefined);
    await rig.sendSpans('slow');
    await until(() => rig.sink.requests.length === 1);
    await rig.sendSpans('quick');
    await until(() => rig.sink.names().includes('quick'));
    rig.sink.misbehave = undefined;
    await rig.restart();
    await rig.drained();
    expect(rig.sink.names()).toContain('slow');
  });

  test('does not take a web page for a receipt', async () => {
    const rig = await startRig(kind);
    rig.sink.misbehave = () => ({ status: 200, headers: { 'content-type': 'text/html' }, body: '<p>Sign in</p>' });
    await rig.sendSpans('a');
    expect(await until(() => rig.exporter.status().lastError)).toContain('Check the URL');
    expect(rig.exporter.status().backlog.bytes).toBe(rig.sentBytes);
  });

  test('sends nothing, not even newer batches, until Retry-After has passed', async () => {
    const rig = await startRig(kind);
    rig.sink.misbehave = () =>
      rig.sink.requests.length === 1 ? { status: 429, headers: { 'retry-after': '1' } } : undefined;
    await rig.sendSpans('a');
    await until(() => rig.exporter.status().lastError);
    await rig.sendSpans('b');
    await rig.drained();
    const [first, second] = rig.sink.requests;
    expect(second.at - first.at).toBeGreaterThanOrEqual(1000);
    expect(rig.sink.names()).toEqual(['a', 'b']);
  });

  test('splits on 413, and sets aside only the record that is too large by itself', async () => {
    const rig = await startRig(kind);
    rig.sink.misbehave = ({ body }: any) => (body.length > 3000 ? { status: 413 } : undefined);
    const huge = spansNamed(['huge'], { attributes: { text: 'x'.repeat(4000) } });
    await rig.send('traces', Buffer.concat([huge, spansNamed(numbered(200))]));
    await rig.drained();
    expect(rig.sink.names()).toEqual(numbered(200));
    expect(rig.setAside().map((span) => span.name)).toEqual(['huge']);
    expect(await rig.counts('dropped')).toEqual({ too_large: 1 });
  });

  test('finds the record that gets a batch refused, and keeps it in a private file that can be sent again', async () => {
    const rig = await startRig(kind);
    rig.sink.misbehave = (request: any) => (hasPoison(request) ? { status: 400 } : undefined);
    await rig.sendSpans(...numbered(60).toSpliced(17, 0, 'poison'));
    await rig.drained();
    expect(rig.sink.names()).toEqual(numbered(60));
    expect(await rig.counts('dropped')).toEqual({ refused: 1 });
    expect(await rig.counts('delivered')).toEqual({ traces: 60 });
    expect(rig.setAside()).toMatchObject([{ name: 'poison', resource: { 'service.name': 'test-app' } }]);
    expect(statSync(rig.folder).mode & 0o777).toBe(0o700);
    expect(statSync(join(rig.folder, readdirSync(rig.folder)[0])).mode & 0o777).toBe(0o600);
  });

  test.each([500, 403])('gives up a record that always draws a %i while others pass', async (status) => {
    const rig = await startRig(kind);
    rig.sink.misbehave = (request: any) => (hasPoison(request) ? { status } : undefined);
    await rig.sendSpans('neighbour', 'poison');
    await until(() => rig.sink.requests.length > 0);
    await until(async () => (await rig.sendSpans('later'), (await rig.counts('dropped')).always_failing));
    await rig.drained();
    expect(rig.setAside().map((span) => span.name)).toEqual(['poison']);
    expect(rig.sink.names()).toContain('neighbour');
  });

  test('loses nothing to a server that fails every other request', async () => {
    const rig = await startRig(kind);
    rig.sink.misbehave = () => (rig.sink.requests.length % 2 ? { status: 503 } : undefined);
    for (const name of numbered(12)) await rig.sendSpans(name).then(rig.drained);
    expect(rig.sink.names()).toEqual(numbered(12));
  });

  test('follows a redirect within the origin and remembers it', async () => {
    const rig = await startRig(kind);
    rig.sink.misbehave = ({ path }: any) =>
      path.startsWith('/moved') ? undefined : { status: 307, headers: { location: `/moved${path}` } };
    for (const name of ['a', 'b']) await rig.sendSpans(name).then(rig.drained);
    expect(rig.sink.requests.map(({ path }: any) => path.startsWith('/moved'))).toEqual([false, true, true]);
  });

  test.each(['elsewhere', 'loop'])('holds its data when redirected: %s', async (where) => {
    const other = await sinkFor(kind);
    const rig = await startRig(kind);
    rig.sink.misbehave = ({ path }: any) => ({
      status: 308,
      headers: { location: where === 'loop' ? path : other.url + path },
    });
    await rig.sendSpans('a');
    expect(await until(() => rig.exporter.status().lastError)).toContain('redirects');
    expect(other.requests).toEqual([]);
    expect(rig.exporter.status().backlog.bytes).toBe(rig.sentBytes);
  });

  test('passes the probe of a working destination, and names the fix for a refusing one', async () => {
    const sink = await sinkFor(kind);
    await probeExporter(configFor(kind, sink.settings));
    sink.misbehave = () => ({ status: 401 });
    await expect(probeExporter(configFor(kind, sink.settings))).rejects.toMatchObject({
      message: expect.stringContaining('401'),
      suggestion: expect.stringContaining('auth'),
    });
    expect(sink.violations).toEqual([]);
  });
});

describe('Application Insights item errors', () => {
  test('after a 206, resends only what can succeed and counts the rest', async () => {
    const rig = await startRig('app_insights');
    const errors: any = {
      busy: { statusCode: 503, message: 'Try later' },
      bad: { statusCode: 400, message: 'Invalid field' },
      sampled: { statusCode: 500, message: 'Telemetry sampled out.' },
    };
    rig.sink.rejectItem = ({ data }: any) => (rig.sink.requests.length === 1 ? errors[data.baseData.name] : undefined);
    await rig.sendSpans('fine', 'busy', 'bad', 'sampled');
    await rig.drained();
    expect(rig.sink.names()).toEqual(['busy', 'fine']);
    expect(rig.sink.requests[1].records).toHaveLength(1);
    expect(await rig.counts('dropped')).toEqual({ refused: 1, sampled_out: 1 });
    expect(await rig.counts('delivered')).toEqual({ traces: 2 });
    expect(rig.setAside().map((span) => span.name)).toEqual(['bad']);
  });

  test('sets aside batches that have grown too old, without searching through them', async () => {
    const rig = await startRig('app_insights');
    const old = () => spansNamed(numbered(50, 'old'), { start: Date.now() - 49 * 3_600_000 });
    for (const bytes of [old(), old(), spansNamed(['new'])]) await rig.send('traces', bytes).then(rig.drained);
    expect(rig.sink.names()).toEqual(['new']);
    expect(await rig.counts('dropped')).toEqual({ too_old: 100 });
    expect(rig.setAside()).toHaveLength(100);
    expect(rig.sink.requests.length).toBeLessThan(8);
  });

  test('keeps everything while the instrumentation key is wrong', async () => {
    const rig = await startRig('app_insights', (sink) => ({
      connection_string: sink.connectionString.replace('=0000', '=9999'),
    }));
    await rig.sendSpans('a', 'b');
    await until(() => rig.sink.requests.length > 8);
    expect(rig.exporter.status().lastError).not.toContain('99990000');
    await rig.restart(rig.sink.settings);
    await rig.drained();
    expect(rig.sink.names()).toEqual(['a', 'b']);
    expect(await rig.counts('dropped')).toEqual({});
  });

  test('does not trust a 200 that received nothing', async () => {
    const rig = await startRig('app_insights');
    rig.sink.misbehave = () => ({ status: 200, body: '{"itemsReceived":0,"itemsAccepted":0,"errors":[]}' });
    await rig.sendSpans('a');
    expect(await until(() => rig.exporter.status().lastError)).toContain('did not account for every item');
  });
});

describe('OTLP replies', () => {
  test('counts a partial success and never sends it again', async () => {
    const rig = await startRig('otlp');
    rig.sink.misbehave = () => ({ status: 200, body: Buffer.from([10, 2, 8, 2]) });
    await rig.sendSpans('a', 'b', 'c');
    await rig.drained();
    expect(rig.sink.requests).toHaveLength(1);
    expect([await rig.counts('dropped'), await rig.counts('delivered')]).toEqual([
      { rejected_in_part: 2 },
      { traces: 1 },
    ]);
  });

  test('is not blocked by logs that a traces-only backend has no route for', async () => {
    const rig = await startRig('otlp', { concurrency: 1 });
    rig.sink.misbehave = ({ path }: any) => (path === '/v1/traces' ? undefined : { status: 404 });
    await rig.send('logs', encodeLogs([{ body: 'hello' }]));
    await rig.sendSpans('a');
    await rig.drained();
    expect(rig.sink.names()).toEqual(['a']);
    expect(await rig.counts('dropped')).toEqual({ signal_unsupported: 1 });
    await expect(probeExporter(rig.config)).rejects.toThrow('takes traces but no logs');
  });
});

describe('bounds', () => {
  const padded = (name: string, bytes: number) => spansNamed([name], { attributes: { text: 'x'.repeat(bytes) } });

  test('the set-aside folder gives up its oldest files, and counts them', async () => {
    const rig = await startRig('otlp', { set_aside_size: '12KiB' });
    rig.sink.misbehave = (request: any) => (hasPoison(request) ? { status: 400 } : undefined);
    for (const name of numbered(5, 'poison')) await rig.sendSpans(name, 'fine').then(rig.drained);
    expect(rig.setAside().map((span) => span.name)).toEqual(numbered(5, 'poison').slice(2));
    expect(await rig.counts('set_aside_evicted')).toEqual({ all: 2 });
  });

  test('a server that accepts probes and nothing else cannot empty the log through that folder', async () => {
    const rig = await startRig('otlp', { set_aside_size: '64KiB', concurrency: 1 });
    rig.sink.misbehave = ({ records }: any) => (records.length > 0 ? { status: 400 } : undefined);
    for (const name of numbered(20)) await rig.send('traces', padded(name, 8000));
    await until(() => rig.sink.requests.length > 60);
    rig.sink.misbehave = undefined;
    await rig.drained();
    expect(
      [...rig.setAside().map((span) => span.name), ...rig.sink.names()].toSorted((a, b) => a.localeCompare(b)),
    ).toEqual(numbered(20));
  });

  test('a record stays in the log while it cannot be set aside', async () => {
    const rig = await startRig('otlp');
    writeFileSync(join(rig.dataDir, 'set-aside'), '');
    rig.sink.misbehave = (request: any) => (hasPoison(request) ? { status: 400 } : undefined);
    await rig.sendSpans('poison');
    await until(() => rig.exporter.status().lastError?.includes('Could not write'));
    expect(rig.exporter.status().backlog.bytes).toBe(rig.sentBytes);
    rmSync(join(rig.dataDir, 'set-aside'));
    await rig.drained();
    expect(rig.setAside()).toHaveLength(1);
  });

  test('an outage takes only a bounded part of the backlog into memory, and others keep flowing', async () => {
    const rig = await startRig('otlp', { concurrency: 256, compression: 'none' });
    rig.sink.misbehave = () => 'hang';
    const healthy = await sinkFor('otlp');
    const other = await startExporter(configFor('otlp', healthy.settings), rig.log, { dataDir: rig.dataDir });
    // Random, so that the log does not compress it.
    const attributes = { text: randomBytes(800_000).toString('base64') };
    for (const name of numbered(32)) await rig.send('traces', spansNamed([name], { attributes }));
    await other.stop(60_000);
    expect(healthy.names()).toEqual(numbered(32));
    await until(() => rig.sink.requests.length >= 12);
    expect(new Set(rig.sink.requests.map(({ records }: any) => records[0].name)).size).toBeLessThanOrEqual(24);
    expect(rig.exporter.status().backlog.bytes).toBeGreaterThan(32 * 2 ** 20);
  });

  test('a failing batch that fills the window is passed once it has stalled', async () => {
    const rig = await startRig('otlp', { concurrency: 1 });
    rig.sink.misbehave = (request: any) => (hasPoison(request) ? { status: 500 } : undefined);
    await rig.sendSpans('poison');
    await until(() => rig.sink.requests.length > 0);
    await rig.sendSpans('behind');
    const now = Date.now.bind(Date);
    const clock = vi.spyOn(Date, 'now').mockImplementation(() => now() + 11_000);
    await until(() => rig.sink.names().includes('behind')).finally(() => clock.mockRestore());
    expect(rig.sink.names()).toEqual(['behind']);
  });

  test('drop_oldest gives up records with a count, and then recovers', async () => {
    const [sink, dataDir] = [await sinkFor('otlp'), tempDir()];
    sink.misbehave = () => ({ status: 503 });
    const log = new SqliteLog(dataDir, { maxBacklogBytes: 50_000 });
    const config = configFor('otlp', { ...sink.settings, on_full: 'drop_oldest', concurrency: 1 });
    const exporter = await startExporter(config, log, { dataDir });
    for (const name of numbered(30)) await log.append(checkedPayload('traces', padded(name, 5000)));
    sink.misbehave = undefined;
    await exporter.stop(60_000);
    await log.close();
    expect(sink.names()).toContain('span-0029');
    expect(await countsOf(config.name, 'dropped')).toEqual({ backlog_full: expect.any(Number) });
  });
});
