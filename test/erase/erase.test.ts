import { globSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { storeSchema } from '../../src/config/sections/store.ts';
import { eraseHandlers } from '../../src/erase/erase.ts';
import { readRetained } from '../../src/log/sqlite/retained.ts';
import { runCli } from '../support/cli.ts';
import { startJudge } from '../support/judge.ts';
import { chatSpans, encodeLogs, encodeSpans, newTraceId } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { startOtlpSink } from '../support/sinks.ts';
import { newLocation, openTestStore } from '../support/stores.ts';

const filesHolding = (dir: string, text: string) =>
  globSync('**', { cwd: dir }).filter(
    (name) => statSync(join(dir, name)).isFile() && readFileSync(join(dir, name)).includes(text),
  );

const say = (query: string, conversation: string) =>
  chatSpans({ query, attributes: { 'gen_ai.conversation.id': conversation } });

test.each(['running', 'stopped'])(
  'a deleted conversation is in no file and is never exported, with the sidecar %s',
  async (state) => {
    const sink = await startOtlpSink();
    sink.misbehave = () => ({ status: 503 });
    const config = { exporters: { otlp: { endpoint: sink.url } } };
    const sidecar = await startSidecar({ config });
    await sidecar.sendSpans([...say('My walrus is ill.', 'gone'), ...say('My heron is fine.', 'kept')]);
    await sidecar.post('traces', gzipSync(encodeSpans(say('The walrus sneezed. '.repeat(5000), 'gone'))), {
      'content-encoding': 'gzip',
    });
    await sidecar.scoredTurns(3);
    expect(filesHolding(sidecar.dataDir, 'walrus')).not.toEqual([]);
    if (state === 'stopped') await sidecar.stop('SIGKILL');

    const { json } = await runCli(['delete', 'conversation', 'gone', '-o', 'json'], { cwd: sidecar.dir });
    expect(json()).toMatchObject({ traces: 2, turns: 2 });
    await sidecar.stop('SIGKILL');
    expect(filesHolding(sidecar.dataDir, 'walrus')).toEqual([]);

    sink.misbehave = undefined;
    const again = await startSidecar({ config, dir: sidecar.dir });
    expect(await again.stop()).toBe(0);
    expect(JSON.stringify(sink.spans)).toContain('heron');
    expect(JSON.stringify(sink.spans)).not.toContain('walrus');
    expect(again.turns().map(({ conversationId }) => conversationId)).toEqual(['kept']);
    await sink.close();
  },
);

test('a trace that is deleted while it is open is not stored when it closes', async () => {
  const sidecar = await startSidecar({ config: { assembly: { late_wait: '1h' } } });
  const [call, root] = chatSpans({ query: 'My walrus is ill.' });
  await sidecar.sendSpans([call]);
  expect((await runCli(['delete', 'trace', call.traceId], { cwd: sidecar.dir })).stdout).toContain(
    'Deleted 1 telemetry record',
  );
  await sidecar.sendSpans([root]);
  await sidecar.stop();
  expect(filesHolding(sidecar.dataDir, 'walrus')).toEqual([]);
});

test('retention removes text and explanations from the disk, and keeps the scores', async () => {
  const judge = await startJudge();
  const sidecar = await startSidecar({ config: { retention: { max_age: '1s' }, judge: judge.config } });
  await sidecar.sendSpans(chatSpans({ query: 'My walrus is ill.' }));
  await until(() => sidecar.turns()[0]?.turn === null && filesHolding(sidecar.dataDir, 'walrus').length === 0);
  expect(filesHolding(sidecar.dataDir, "stand-in's")).toEqual([]);
  const relevance = sidecar.turns()[0].results.find(({ criterion }) => criterion.name === 'relevance');
  expect(relevance!.outcome).toEqual({ status: 'scored', score: 5, passed: true, explanation: '' });
  await judge.close();
});

test('expired text leaves the journal once a program that was reading has gone', async () => {
  const sidecar = await startSidecar({ config: { retention: { max_age: '1s' } } });
  const reader = new DatabaseSync(join(sidecar.dataDir, 'results.db'), { readOnly: true, timeout: 60_000 });
  reader.exec('BEGIN; SELECT * FROM totals');
  await sidecar.sendSpans(chatSpans({ query: 'My walrus is ill.' }));
  await until(() => sidecar.turns()[0]?.turn === null && [...readRetained(sidecar.dataDir)].length === 0);
  // Opening the other files here would drop the reader's locks.
  expect(readFileSync(join(sidecar.dataDir, 'results.db-wal')).includes('walrus')).toBe(true);
  reader.close();
  await until(() => filesHolding(sidecar.dataDir, 'walrus').length === 0);
});

test('deleting a conversation finds its id wherever an app puts it, and spares records that only mention it', async () => {
  const id = 'café/7';
  const escaped = String.raw`"caf\u00e9\/7"`;
  const sidecar = await startSidecar({ config: { evals: [] } });
  const span = (attributes: object, more = {}) => ({ traceId: newTraceId(), attributes, ...more });
  const openInference = { 'openinference.span.kind': 'LLM', 'input.value': 'walrus' };
  await sidecar.sendSpans([
    span({ ...openInference, metadata: `{"thread_id": ${escaped}}` }),
    span({ note: 'walrus', 'app.config': JSON.stringify({ configurable: { thread_id: id } }) }),
    span({ note: 'walrus', 'session.id': JSON.stringify(id) }),
    span({ note: 'walrus' }, { events: [{ name: 'posted', attributes: { 'gen_ai.thread.id': id } }] }),
    span({ note: 'heron', 'gen_ai.tool.call.arguments': JSON.stringify({ thread_id: id }) }),
    span({ note: 'egret', 'session.id': `${id}0` }),
  ]);
  const logs = [
    { body: 'walrus', attributes: { 'gen_ai.conversation.id': id } },
    { body: 'ibis', attributes: { 'gen_ai.conversation.id': 'other' } },
    { body: { text: 'walrus', session_id: id } },
    { body: JSON.stringify({ text: 'walrus', conversationId: id }) },
    { body: 'stork', attributes: { 'thread.id': 1 } },
  ];
  await sidecar.post('logs', encodeLogs(logs));
  const erase = async (which: string) =>
    (await runCli(['delete', 'conversation', which, '-o', 'json'], { cwd: sidecar.dir })).json();
  expect(await erase('1')).toMatchObject({ records: 0 });
  expect(await erase(id)).toMatchObject({ traces: 4, records: 7 });
  await sidecar.stop();
  const left = [...readRetained(sidecar.dataDir)].map(({ payload }) => payload.plain().toString()).join();
  expect(left.match(/walrus|heron|egret|ibis|stork/g)).toEqual(['heron', 'egret', 'ibis', 'stork']);
});

const from = (user: string, query: string) => chatSpans({ query, attributes: { 'enduser.id': user } });
const turnsOfUser = async (sidecar, user: string) =>
  (await (await fetch(`${sidecar.urls.admin}/api/v1/turns?${new URLSearchParams({ user })}`)).json()).items;

test('a deleted user is in no file, also where a turn was never sampled or is part of a run', async () => {
  const evaluators = [{ evaluator: 'builtin.response_finished' }];
  const source = { type: 'traces', filter: '!query.contains("unselected")' };
  const sidecar = await startSidecar({ config: { evals: [{ name: 'live', source, evaluators }] } });
  await sidecar.sendSpans([
    ...from('ada@example.com', 'My walrus is ill.'),
    ...from('ada@example.com', 'An unselected walrus.'),
    ...from('ada@example.community', 'My heron is fine.'),
    { traceId: newTraceId(), attributes: { note: 'walrus', metadata: '{"userId": "ada@example.com"}' } },
  ]);
  await sidecar.scoredTurns(3);
  await runCli(['eval', 'run', 'start'], { cwd: sidecar.dir });
  const { json } = await runCli(['delete', 'user', 'ada@example.com', '-o', 'json'], { cwd: sidecar.dir });
  expect(json()).toMatchObject({ traces: 3, records: 5, turns: 2, run_items: 1 });
  expect(await turnsOfUser(sidecar, 'ada@example.community')).toMatchObject([{ query: 'My heron is fine.' }]);
  expect(filesHolding(sidecar.dataDir, 'walrus')).toEqual([]);

  await sidecar.sendSpans(from('ada@example.com', 'I am back.'));
  await sidecar.scoredTurns(2);
  expect(await turnsOfUser(sidecar, 'ada@example.com')).toMatchObject([{ query: 'I am back.' }]);

  // The folder's own files are cleared too once the config names another store, for which an empty one stands in.
  await sidecar.stop();
  const config = {
    ...loadConfig(join(sidecar.dir, 'turnmark.yaml'), {}),
    store: storeSchema.parse({ url: 'postgres://127.0.0.1/unused' }),
  };
  const { deleteUser } = eraseHandlers(config, await openTestStore(newLocation()));
  expect(await deleteUser({ user_id: 'ada@example.community' })).toMatchObject({ turns: 1, run_items: 1 });
  expect(filesHolding(sidecar.dataDir, 'heron')).toEqual([]);
});

test("a user's id goes with the text, and still finds the scores and deletes them", async () => {
  const user = 'ada@example.com';
  const sidecar = await startSidecar({ config: { retention: { max_age: '1s' } } });
  await sidecar.sendSpans(from(user, 'Hello.'));
  await until(() => sidecar.turns()[0]?.turn === null && filesHolding(sidecar.dataDir, user).length === 0);
  expect(await turnsOfUser(sidecar, user)).toMatchObject([{ user: null, query: null }]);
  const erased = await fetch(`${sidecar.urls.admin}/api/v1/users/${user}`, { method: 'DELETE' });
  expect(await erased.json()).toMatchObject({ turns: 1 });
  expect(sidecar.turns()).toEqual([]);
});
