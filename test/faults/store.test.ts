import { randomBytes } from 'node:crypto';
import { closeSync, openSync, readdirSync, readFileSync, renameSync, statSync, truncateSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { describe, expect, test, type TestContext } from 'vitest';
import { runCli, tempDir } from '../support/cli.ts';
import { chatSpans } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { startOtlpSink } from '../support/sinks.ts';
import { countInSums } from '../support/stored-turns.ts';
import { bytesIn, MIB } from './space.ts';

const manyTurns = (count: number) => Array.from({ length: count }, () => chatSpans()).flat();
const evals = [{ name: 'live', evaluators: [{ evaluator: 'builtin.response_finished' }] }];

async function start({ onTestFinished }: TestContext, config: object = {}, dir?: string) {
  const sink = await startOtlpSink();
  const sidecar = await startSidecar({
    dir,
    config: { evals, exporters: { otlp: { endpoint: sink.url } }, ...config },
  });
  onTestFinished(() => sidecar.stop('SIGKILL').then(() => sink.close()));
  const problems = async () => ((await (await fetch(`${sidecar.urls.admin}/api/v1/status`)).json()) as any).problems;
  const originals = () => sink.spans.filter(({ attributes }) => !attributes['turnmark.result.id']).length;
  return { sidecar, sink, problems, originals, file: join(sidecar.dataDir, 'results.db') };
}

test("another program's write lock delays scoring, and costs no text and no telemetry", async (context) => {
  const { sidecar, problems, originals, file } = await start(context);
  await sidecar.sendSpans(manyTurns(20));
  await sidecar.scoredTurns(20);
  using other = new DatabaseSync(file, { timeout: 10_000 });
  other.exec('BEGIN IMMEDIATE');
  await sidecar.sendSpans(manyTurns(5));
  await until(() => originals() === 50);
  expect((await fetch(`${sidecar.urls.admin}/api/v1/overview`)).status).toBe(200);
  await until(async () => (await problems()).length > 0);
  expect(await problems()).toMatchObject([{ kind: 'store', cause: 'busy', message: expect.stringContaining(file) }]);
  other.exec('ROLLBACK');
  expect((await sidecar.scoredTurns(25)).filter(({ turn }) => turn === null)).toEqual([]);
  await until(async () => (await problems()).length === 0);
});

test('a deletion fails while a reader keeps the text in the journal, and succeeds once it has gone', async (context) => {
  const { sidecar, file } = await start(context);
  const spans = chatSpans({ query: 'A private question' });
  await sidecar.sendSpans(spans);
  await sidecar.scoredTurns(1);
  const reader = new DatabaseSync(file, { readOnly: true });
  reader.exec('BEGIN; SELECT count(*) FROM turns');
  const remove = () => runCli(['delete', 'trace', spans[0]!.traceId, '--force'], { cwd: sidecar.dir });
  const refused = await remove();
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining(`stays in ${file}`)]);
  reader.close();
  expect((await remove()).code).toBe(0);
  const holding = readdirSync(sidecar.dataDir).filter((name) =>
    readFileSync(join(sidecar.dataDir, name)).includes('private question'),
  );
  expect(holding).toEqual([]);
});

describe('a damaged results.db', () => {
  function overwriteRootOfResults(file: string) {
    using database = new DatabaseSync(file);
    const { rootpage } = database.prepare("SELECT rootpage FROM sqlite_schema WHERE name = 'results'").get()!;
    const { page_size: size } = database.prepare('PRAGMA page_size').get()!;
    const descriptor = openSync(file, 'r+');
    writeSync(descriptor, Buffer.alloc(Number(size), 0xa5), 0, Number(size), (Number(rootpage) - 1) * Number(size));
    closeSync(descriptor);
  }

  test.for([
    ['one page overwritten', overwriteRootOfResults],
    ['cut short', (file: string) => truncateSync(file, statSync(file).size / 2 + 100)],
  ] as const)(
    '%s: originals flow, doctor names the way back, and that scores the backlog',
    async ([, damage], context) => {
      const first = await start(context);
      const {
        file,
        sidecar: { dir },
      } = first;
      await first.sidecar.sendSpans(manyTurns(20));
      await first.sidecar.stop();
      damage(file);

      const { sidecar, problems, originals } = await start(context, {}, dir);
      await sidecar.sendSpans(manyTurns(5));
      await until(async () => originals() === 10 && (await problems()).length > 0);
      expect(await problems()).toMatchObject([{ kind: 'store', cause: 'damaged' }]);
      expect(sidecar.output.stderr).toContain(`${file} is damaged`);
      const { checks } = (await runCli(['doctor', '-o', 'json'], { cwd: dir })).json();
      expect(checks.filter(({ check }) => check === 'store')).toMatchObject([
        { status: 'failed', message: expect.stringContaining(file), fix: expect.stringContaining('move it away') },
      ]);
      expect(await sidecar.stop()).toBe(0);

      renameSync(file, join(dir, 'damaged.db'));
      expect(await (await start(context, {}, dir)).sidecar.scoredTurns(5)).toHaveLength(5);
    },
  );
});

test('a store that stays unusable beyond the backlog costs scores, and no telemetry', async (context) => {
  const dir = tempDir({ '.turnmark/results.db': 'Not a database. '.repeat(1000) });
  const { sidecar, problems, originals } = await start(context, { backlog: { max_size: '1MiB' } }, dir);
  await until(async () => (await problems()).length > 0);
  for (let sent = 1; sent <= 12; sent++) {
    await sidecar.sendSpans(chatSpans({ query: randomBytes(MIB / 8).toString('hex') }));
    await until(() => originals() === 2 * sent);
  }
  // Each request has two spans and a quarter of a MiB, so the backlog holds at most five of the twelve.
  expect(await sidecar.metric('turnmark_unscored_items_total')).toBeGreaterThanOrEqual(14);
});

test('a turn that the store refuses is passed over, and the others of its batch are stored', async (context) => {
  const { sidecar, file } = await start(context);
  const refused = chatSpans();
  using other = new DatabaseSync(file, { timeout: 10_000 });
  other.exec(`CREATE TRIGGER refuse BEFORE INSERT ON turns WHEN new.trace_id = '${refused[0]!.traceId}'
    BEGIN SELECT raise(ABORT, 'refused'); END`);
  await sidecar.sendSpans([...manyTurns(2), ...refused, ...manyTurns(2)]);
  expect(await sidecar.scoredTurns(4)).toHaveLength(4);
  await until(async () => (await sidecar.metric('turnmark_scoring_faults_total')) === 1);
});

test('scores count towards retention.max_size: the oldest give way, and their sums stay', async (context) => {
  const { sidecar } = await start(context, { retention: { max_size: '2MiB' }, exporters: {}, evals: undefined });
  for (let sent = 0; sent < 10; sent++) await sidecar.sendSpans(manyTurns(500));
  await until(async () => (await sidecar.metric('turnmark_time_to_score_seconds_count')) === 5000);
  const count = (rows: string) =>
    sidecar.read(({ database }) => Number(database.prepare(`SELECT count(*) AS n FROM ${rows}`).get()!.n));
  await until(() => count('turns WHERE id < 1000') === 0 && bytesIn(sidecar.dataDir) < 2.5 * MIB);
  expect(count('turns WHERE id > 4800')).toBe(200);
  expect(await countInSums(sidecar.location)).toBe(await sidecar.metric('turnmark_results_total'));
});

test('space that a reader kept in the journal is given back once the reader has gone', async (context) => {
  const { sidecar, file } = await start(context, { retention: { max_size: '2MiB' }, exporters: {}, evals: undefined });
  using reader = new DatabaseSync(file, { readOnly: true, timeout: 10_000 });
  reader.exec('BEGIN; SELECT count(*) FROM turns');
  for (let sent = 0; sent < 6; sent++) await sidecar.sendSpans(manyTurns(500));
  await until(async () => (await sidecar.metric('turnmark_time_to_score_seconds_count')) === 3000);
  // The log's journal has no reader, and is emptied just before the first try at the store's.
  await until(() => statSync(join(sidecar.dataDir, 'log.db-wal')).size === 0);
  await until(() => sidecar.read(({ database }) => !database.prepare('PRAGMA freelist_count').get()!.freelist_count));
  expect(statSync(`${file}-wal`).size).toBeGreaterThan(2.5 * MIB);
  reader.exec('COMMIT');
  await until(() => bytesIn(sidecar.dataDir) < 2.5 * MIB);
});
