import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { replayTurns } from '../../src/jobs/runs/sources/replay.ts';
import { eraseTracesFromRuns } from '../../src/store/runs/erase.ts';
import { tempDir } from '../support/cli.ts';
import { chatSpans, encodeSpans, newTraceId } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';
import { agentForTest, evalIn, jsonl, judgeForTest, numbered, openService, uses } from './support.ts';

const evaluators = uses('pii_leak');

test('a trace run chooses by agent, time, level and response id, and says what it saw when nothing matches', async () => {
  const sidecar = await startSidecar();
  const now = Date.now();
  for (const [index, hoursAgo] of [30, 2, 1, 0].entries()) {
    const attributes = {
      'gen_ai.conversation.id': index < 2 ? 'first' : 'second',
      'gen_ai.response.id': `resp_${index}`,
    };
    await sidecar.sendSpans(chatSpans({ query: `q${index}`, start: now - hoursAgo * 3_600_000 - 1000, attributes }));
  }
  await sidecar.sendSpans(chatSpans({ query: 'other', start: now - 5000 }), { 'service.name': 'billing' });
  await sidecar.scoredTurns(5);
  const { run, config } = await openService({}, sidecar.dir);
  const of = (source: object, more = {}) => run({ source: { type: 'traces', ...source }, evaluators, ...more });
  const queries = async (source: object) =>
    (await of(source)).items.map(({ datasource_item }) => datasource_item.query);
  expect(await queries({ max_traces: 2 })).toEqual(['q3', 'other']);
  expect(await queries({ agent_name: 'test-app', lookback_hours: 24 })).toEqual(['q3', 'q2', 'q1']);
  expect(await queries({ end_time: new Date(now - 90 * 60_000).toISOString(), lookback_hours: 1 })).toEqual(['q1']);
  expect(await queries({ type: 'responses', response_ids: ['resp_2', 'resp_0'] })).toEqual(['q2', 'q0']);
  expect((await of({ agent_name: 'test-app' }, { evaluation_level: 'conversation' })).items).toHaveLength(2);
  expect((await of({ agent_name: 'biling' })).notes[0]).toMatch(/No turn matched.*agent "billing"/);

  const closedIn = async (from: number, to: number) =>
    (await Array.fromAsync(replayTurns(config, { from, to }))).length;
  for (const cut of numbered(12, (step) => now + step * 25)) {
    expect((await closedIn(0, cut)) + (await closedIn(cut, Infinity))).toBe(5);
  }
});

test('saved OTLP files are scored with no sidecar', async () => {
  const dir = tempDir({
    'turnmark.yaml': { evals: [{ name: 'e', evaluators }] },
    'saved/1.traces.pb': encodeSpans([...chatSpans(), ...chatSpans({ response: 'Write to ann@harbour.io' })]),
  });
  expect(await evalIn(dir)('run start')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('No sidecar has received'),
  });
  expect((await evalIn(dir)('run start -o json --traces saved')).json().result_counts).toMatchObject({
    passed: 1,
    failed: 1,
  });
});

test('failing turns become masked rows, once, and can be erased again', async () => {
  const dir = tempDir({
    'evals/azure.eval.yaml': { datasets: [{ name: 'bugs', file: 'bugs.jsonl' }] },
    'evals/bugs.jsonl': '{"query":"An old one"}',
  });
  const sidecar = await startSidecar({ dir, config: { evals: [{ name: 'live', evaluators }] } });
  const [leaky, fine] = [newTraceId(), newTraceId()];
  await sidecar.sendSpans(
    chatSpans({ traceId: leaky, query: 'Whom do I ask about quokkas?', response: 'Ask ann@harbour.io' }),
  );
  await sidecar.sendSpans(chatSpans({ traceId: fine }));
  await sidecar.scoredTurns(2);
  const run = evalIn(dir);
  expect((await run('dataset add bugs --eval live -o json')).json()).toMatchObject({
    added: 1,
    dataset: { version: '2' },
  });
  const rows = readFileSync(join(dir, 'evals/bugs.jsonl'), 'utf8').trim().split('\n');
  expect(JSON.parse(rows[1])).toMatchObject({
    response: 'Ask [EMAIL_1]',
    source_trace_id: leaky,
    failed_evaluators: ['pii_leak'],
  });

  const local = await openService({}, dir);
  expect(await local.service.addTurnsToDataset({ name: 'bugs', trace_ids: [leaky, fine] })).toMatchObject({
    added: [{}],
    already_present: 1,
  });
  const created = await run('create -o json');
  expect(created.json().datasets).toMatchObject([{ version: '3', changed: false, added_rows: 1 }]);

  const { id } = await local.run({ evaluators });
  expect(await eraseTracesFromRuns(local.store, new Set([leaky]))).toBe(3);
  expect((await local.service.listRunItems({ run: id, status: 'failed' })).items).toMatchObject([
    { results: [{ score: 0, reason: '' }] },
  ]);
  for (const file of ['runs.db', 'runs.db-wal'])
    expect(readFileSync(join(sidecar.dataDir, file)).includes('quokkas')).toBe(false);
});

test('--project-endpoint sends content to a sidecar, which runs nothing that its own config does not name', async () => {
  const judge = await judgeForTest();
  const sidecar = await startSidecar({
    config: { judge: judge.config, evals: [], admin: { listen: '127.0.0.1:0', token: 'open-sesame' } },
  });
  const dir = tempDir({
    'turnmark.yaml': { admin: { token: 'for-my-own-sidecar' }, targets: { bot: { command: ['touch', 'ran'] } } },
    'evals/azure.eval.yaml': {
      datasets: [{ name: 'd', source: 'd.jsonl' }],
      evaluators: [{ name: 'r', definition: { dimensions: [{ id: 'polite', description: 'Is polite.' }] } }],
      evals: [
        { name: 'stored', dataset: 'd', evaluators: [{ evaluator: 'r' }] },
        { name: 'called', dataset: 'd', target: { name: 'bot' }, evaluators },
      ],
    },
    'evals/d.jsonl': jsonl(numbered(3, (index) => ({ query: `q${index}`, response: 'Gladly' }))),
  });
  const endpoint = ['--project-endpoint', sidecar.urls.admin];
  const run = evalIn(dir, { TURNMARK_ADMIN_TOKEN: 'open-sesame' });
  const started = await run('run start --eval stored --fail-on any-failure -o json', ...endpoint);
  expect([started.code, started.json()]).toMatchObject([0, { result_counts: { passed: 3 } }]);
  expect((await run('run output list --eval stored --limit 2 -o json', ...endpoint)).json()).toMatchObject({
    count: 2,
    continuation_token: '2',
  });
  expect((await run('run start --eval called', ...endpoint)).stderr).toContain('how to reach the agent "bot"');
  expect(existsSync(join(dir, '.turnmark'))).toBe(false);

  const post = async (path: string, body: object) => {
    const request = { method: 'POST', headers: { authorization: 'Bearer open-sesame' }, body: JSON.stringify(body) };
    return (await fetch(`${sidecar.urls.admin}/api/v1${path}`, request)).json();
  };
  await post('/evals', {
    definition: { name: 'file', source: { type: 'local', file: join(dir, 'evals/d.jsonl') }, evaluators },
  });
  expect((await post('/runs', { eval: 'file' })).error.message).toContain('must be sent');
  for (const definition of [{ command: ['touch', 'ran'] }, { source: 'turnmark.yaml' }, { $ref: 'turnmark.yaml' }]) {
    expect((await post('/catalogue/evaluators/x/versions', { definition })).error.code).toBe('invalid_config');
  }

  expect((await evalIn(sidecar.dir)('list', ...endpoint)).stdout).toContain('stored');
  const stranger = await agentForTest(() => [404, {}]);
  await evalIn(dir)('list --project-endpoint', stranger.url);
  expect(stranger.requests[0].headers.authorization).toBeUndefined();
});
