import { expect, test } from 'vitest';
import { chatSpans } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { judgeForTest, LEAK, RELEVANCE, startWithClient } from './harness.ts';

const asked = ({ datasource_item: { query } }: any) =>
  JSON.stringify(query)
    .match(/ask \d/g)!
    .join();

test('live scoring, a run and a schedule cut the same conversations, however short the windows', async () => {
  const level = { evaluation_level: 'conversation', evaluators: LEAK };
  const evals = [
    { name: 'live', ...level },
    { name: 'often', trigger: { cron: '* * * * * *' }, ...level },
  ];
  const sidecar = await startWithClient({ config: { evals, conversations: { idle: '4s' } } });
  const { client } = sidecar;
  const turn = (index: number) =>
    chatSpans({ query: `ask ${index}`, attributes: { 'gen_ai.conversation.id': 'talk' } });
  const live = async () => (await client.listTurns({ eval: 'live' })).items.length;
  const runsOf = async (name: string) => (await client.listRuns({ eval: name, limit: 1000 })).items.toReversed();
  const rowsOf = async (name: string) =>
    (await Promise.all((await runsOf(name)).map(({ id }) => client.listRunItems({ run: id })))).flatMap(({ items }) =>
      items.map(asked),
    );

  await sidecar.sendSpans(turn(1));
  // The second turn falls in a later window than the first.
  const nextWindow = Date.now() + 1100;
  await until(() => Date.now() > nextWindow);
  await sidecar.sendSpans(turn(2));
  await until(async () => (await live()) === 1);
  await sidecar.sendSpans(turn(3));
  await until(async () => (await live()) === 2 && (await rowsOf('often')).length >= 2);
  await client.disableSchedule({ name: 'often' });
  expect(await rowsOf('often')).toEqual(['ask 1,ask 2', 'ask 3']);

  await client.startRun({ eval: 'live' });
  await until(async () => (await runsOf('live'))[0].status === 'completed');
  expect(await rowsOf('live')).toEqual(['ask 3', 'ask 1,ask 2']);
});

test('a schedule whose judge refused every call has a problem, until a run goes well', async () => {
  let isRefusing = true;
  const judge = await judgeForTest({ reply: () => (isRefusing ? { status: 400 } : undefined) });
  const evals = [
    { name: 'recent', source: { type: 'traces', lookback_hours: 1 }, evaluators: RELEVANCE },
    { name: 'live', evaluators: LEAK },
  ];
  const sidecar = await startWithClient({ config: { judge: judge.config, evals } });
  await sidecar.sendSpans(chatSpans());
  await sidecar.scoredTurns(1);
  expect((await sidecar.run('recent')).problem).toMatch(/relevance scored 0 of 1 rows.*judge_rejected/);
  isRefusing = false;
  expect((await sidecar.run('recent')).problem).toBeNull();
});
