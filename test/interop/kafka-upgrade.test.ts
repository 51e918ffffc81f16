import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { releasedBinary } from '../../scripts/release.ts';
import { OldTopics } from '../../src/log/kafka/old-topics.ts';
import { tempDir } from '../support/cli.ts';
import { startJudge } from '../support/judge.ts';
import { chatSpans } from '../support/otlp.ts';
import { eventually, openLog, startGateway, traceIn, useBroker } from './kafka-support.ts';

const { settings } = useBroker();

async function startOldWorker({ store: _store, ...config }: Record<string, any>) {
  const cwd = tempDir({ 'turnmark.yaml': { ...config, admin: { listen: '127.0.0.1:0' } } });
  const child = spawn(process.execPath, [releasedBinary(), 'serve', '-o', 'json'], {
    cwd,
    env: {},
    stdio: [0, 'pipe', 'ignore'],
  });
  const exited = once(child, 'close');
  const kill = () => (child.kill('SIGKILL'), exited.then(() => {}));
  onTestFinished(kill);
  const [line] = await once(child.stdout!, 'data');
  const get = (path: string) => fetch(JSON.parse(line).urls.admin + path);
  return { kill, get };
}

test('workers take over all that 0.1.0 left in its topics: records, results, open conversations and windows', async () => {
  let calls = 0;
  const judge = await startJudge({ score: () => (calls++ % 5) + 1 });
  onTestFinished(() => judge.close());
  const kafka = settings();
  const evaluator = (name: string) => [{ evaluator: `builtin.${name}` }];
  const config = (idle: string) => ({
    judge: { ...judge.config, budget: { turns_per_hour: 1e9, tokens_per_day: 1e12 } },
    assembly: { late_wait: '10m' },
    conversations: { idle },
    evals: [
      { name: 'live', evaluators: evaluator('relevance') },
      { name: 'talk', evaluation_level: 'conversation', evaluators: evaluator('coherence') },
      { name: 'often', trigger: { cron: '*/3 * * * * *' }, evaluators: evaluator('pii_leak') },
    ],
  });
  const gateway = await startGateway(kafka, config('3s'));
  const turnOf = (id: string, query: string, partition: number) =>
    chatSpans({ traceId: traceIn(partition), query, attributes: { 'gen_ai.conversation.id': id } });
  const ended = turnOf('ended', 'When is the first ferry?', 1);
  const [opening, closing] = [turnOf('open', 'Is there a bar?', 0), turnOf('open', 'Does it take cards?', 2)];
  const [unfinished, unread] = [turnOf('late', 'May I bring a dog?', 0), turnOf('unread', 'Is it heated?', 3)];

  // The destination is down throughout, so nothing that the old worker scores is delivered.
  gateway.sink.misbehave = () => ({ status: 503 });
  const old = await startOldWorker({ ...gateway.config, kafka: { ...kafka, role: 'worker' } });
  async function hasScored(name: string, count: number) {
    const lines = (await (await old.get('/metrics')).text()).split('\n');
    const series = lines.filter((line) => line.startsWith(`turnmark_results_total{eval="${name}"`));
    return series.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0) >= count;
  }
  await eventually(async () => (await (await old.get('/api/v1/schedules/often')).json()).state.scored_until);
  await gateway.send(ended);
  await eventually(async () => (await hasScored('talk', 1)) && (await hasScored('often', 1)));
  const workers = await Promise.all([1, 2].map(() => gateway.worker(undefined, config('20s'))));
  await eventually(() =>
    workers.some(({ output }) => output.stderr.includes('until every worker of 0.1.0 has stopped')),
  );
  // A turn without its root holds the offset back, so the finished one behind it is read again.
  await gateway.send([unfinished[0]]);
  await gateway.send(opening);
  const log = await openLog(kafka);
  onTestFinished(() => log.close());
  await using oldTopics = new OldTopics(log.cluster, new AbortController().signal);
  await eventually(async () => (await oldTopics.finishedSpans()).has(opening[0].traceId));
  expect(await Promise.all(workers.map((worker) => worker.metric('turnmark_firings_total')))).toEqual([0, 0]);

  await old.kill();
  await gateway.send([unfinished[1], ...unread, ...closing]);
  gateway.sink.misbehave = undefined;

  const named = Object.entries({ ended, opening, closing, unfinished, unread });
  const all = named.map(([, spans]) => spans);
  const labelsOf = (name: string, turns: any[][]) => turns.map(([{ traceId }]) => labelOf(name, traceId));
  const labelOf = (name: string, id: string) => `${name} of ${named.find(([, [{ traceId }]]) => traceId === id)?.[0]}`;
  const expected = [
    ...labelsOf('relevance', all),
    ...labelsOf('pii_leak', all),
    ...labelsOf('coherence', [ended, closing, unfinished, unread]),
  ];
  // A window that the old worker was killed in is scored again, and its results then bear another time.
  const results = () =>
    gateway.results({ mayBeScoredAgain: 'pii_leak' }).map(({ name, traceId }) => labelOf(name, traceId));
  await expect.poll(() => results().toSorted()).toEqual(expected.toSorted());
  await expect
    .poll(() => new Set(gateway.sink.spans.map(({ spanId }) => spanId)))
    .toEqual(new Set(all.flat().map(({ spanId }) => spanId)));
  // Nothing was judged twice, and the open conversation was judged whole.
  expect(judge.calls).toHaveLength(all.length + 4);
  expect(
    judge.calls.filter(({ data }) => data.includes('Is there a bar?') && data.includes('take cards?')),
  ).toHaveLength(1);
});
