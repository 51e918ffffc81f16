import { setTimeout as sleep } from 'node:timers/promises';
import { Admin } from '@platformatic/kafka';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runCli } from '../support/cli.ts';
import { withinOneHour } from '../support/hour.ts';
import { startJudge, type JudgeOptions } from '../support/judge.ts';
import { chatSpans, newSpanId } from '../support/otlp.ts';
import { startOtlpSink } from '../support/sinks.ts';
import { balanced, eventually, PARTITIONS, startGateway, traceIn, useBroker } from './kafka-support.ts';

const { broker, postgres, settings } = useBroker();

const RELEVANCE = { name: 'judged', evaluators: [{ evaluator: 'builtin.relevance' }] };
const CHECK = { name: 'checked', evaluators: [{ evaluator: 'builtin.pii_leak' }] };
const NO_LIMIT = { turns_per_hour: 1e9, tokens_per_day: 1e12 };

/** Its score changes with every call, so a turn that is judged twice nearly always gets two scores. */
async function fickleJudge(reply?: JudgeOptions['reply']) {
  let calls = 0;
  const judge = await startJudge({ score: () => (calls++ % 5) + 1, reply });
  onTestFinished(() => judge.close());
  return judge;
}

let asked = 0;
const turnIn = (partition: number, more = {}) =>
  chatSpans({ traceId: traceIn(partition % PARTITIONS), query: `When does ferry ${asked++} leave?`, ...more });
const turns = (count: number) => Array.from({ length: count }, (_, index) => turnIn(index));
const traceIds = (records: { traceId: string }[]) => [...new Set(records.map(({ traceId }) => traceId))].toSorted();

test('under load, a killed worker, a new one and a broker restart lose nothing and change no score', async () => {
  const judge = await fickleJudge(() => sleep(300));
  const gateway = await startGateway(settings(), {
    judge: { ...judge.config, budget: NO_LIMIT },
    evals: [RELEVANCE, CHECK],
  });
  const workers = await Promise.all([gateway.worker(), gateway.worker(), gateway.worker()]);
  await balanced(...workers);

  const acknowledged: any[] = [];
  const load = { isOn: true };
  const sending = (async () => {
    // A turn's root comes one request after its model call, so some turn is always open.
    for (let roots: any[] = []; load.isOn || roots.length > 0; await sleep(150)) {
      const next = load.isOn ? turns(PARTITIONS) : [];
      const spans = [...roots, ...next.map(([call]) => call)];
      await gateway.send(spans);
      acknowledged.push(...spans);
      roots = next.map(([, root]) => root);
    }
  })();
  const progress = async () => {
    const before = judge.calls.length;
    await eventually(() => judge.calls.length > before + 40);
  };
  await progress();
  await workers[0].stop('SIGKILL');
  await balanced(workers[1], workers[2]);
  workers[0] = await gateway.worker();
  await balanced(...workers);
  await progress();
  await broker().stop('SIGKILL');
  await broker().start();
  await progress();
  load.isOn = false;
  await sending;

  const sent = traceIds(acknowledged);
  await eventually(() => gateway.results().length >= 2 * sent.length);
  await eventually(() => new Set(gateway.sink.spans.map(({ spanId }) => spanId)).size >= acknowledged.length);
  expect(await Promise.all(workers.map((worker) => worker.stop()))).toEqual([0, 0, 0]);
  expect(new Set(gateway.sink.spans.map(({ spanId }) => spanId))).toEqual(
    new Set(acknowledged.map(({ spanId }) => spanId)),
  );
  for (const name of ['relevance', 'pii_leak']) {
    const scored = gateway.results().filter((result) => result.name === name && result.score !== undefined);
    expect(traceIds(scored)).toEqual(sent);
    expect(scored).toHaveLength(sent.length);
  }
});

test('a worker that wakes up after losing its partitions cannot score their turns again', async () => {
  const held = Promise.withResolvers<void>();
  const judge = await fickleJudge((_, count) => (count <= PARTITIONS ? held.promise : undefined));
  const gateway = await startGateway(settings(), { judge: { ...judge.config, budget: NO_LIMIT }, evals: [RELEVANCE] });
  const sleeper = await gateway.worker();
  await gateway.send(turns(PARTITIONS).flat());
  await eventually(() => judge.calls.length === PARTITIONS);
  sleeper.child.kill('SIGSTOP');
  held.resolve();
  const heir = await gateway.worker();
  await eventually(() => gateway.results().length === PARTITIONS);

  sleeper.child.kill('SIGCONT');
  await balanced(sleeper, heir);
  await gateway.send(turns(PARTITIONS).flat());
  await eventually(() => gateway.results().length === 2 * PARTITIONS);
  expect(judge.calls).toHaveLength(3 * PARTITIONS);
});

test('the second half of a turn that the replay point cuts is not scored as a turn', async () => {
  const judge = await fickleJudge();
  const gateway = await startGateway(settings(), {
    judge: { ...judge.config, budget: NO_LIMIT },
    evals: [RELEVANCE],
    assembly: { late_wait: '10m' },
  });
  const first = await gateway.worker();
  const [answer, root] = turnIn(0);
  const title = {
    'gen_ai.input.messages': JSON.stringify([
      { role: 'user', parts: [{ type: 'text', content: 'Write a title for this conversation.' }] },
    ]),
  };
  const sideCall = {
    ...answer,
    spanId: newSpanId(),
    attributes: { ...answer.attributes, 'gen_ai.response.id': 'title', ...title },
  };
  const [openCall, openRoot] = turnIn(0);
  // The open turn holds the partition's place between the two halves.
  for (const spans of [[answer], [openCall], [sideCall, root]]) await gateway.send(spans);
  await eventually(() => gateway.results().length > 0);
  expect(await first.stop()).toBe(0);
  const before = gateway.results().length;

  const heir = await gateway.worker();
  await gateway.send([openRoot]);
  await eventually(() => gateway.results().some(({ traceId }) => traceId === openCall.traceId));
  expect(await heir.metric('turnmark_late_records_total')).toBe(1);
  expect((await heir.scoredTurns(2)).map(({ traceId }) => traceId)).toEqual([answer.traceId, openCall.traceId]);
  expect(judge.calls).toHaveLength(before + 1);
});

test("a title call that trails a turn is no turn of its own for the partition's next owner", async () => {
  const gateway = await startGateway(settings(), { evals: [CHECK], assembly: { late_wait: '10m' } });
  const first = await gateway.worker();
  const start = Date.now();
  const [answer, root] = turnIn(0, { start });
  // An open turn before it, so that the next owner replays its root.
  await gateway.send([turnIn(0)[0]]);
  await gateway.send([answer, root]);
  await eventually(() => gateway.results().length === 1);
  await first.stop();

  const heir = await gateway.worker();
  const [title] = chatSpans({
    traceId: root.traceId,
    start: start + 20,
    system: 'Write a title for this chat.',
    response: 'Ferry',
  });
  await gateway.send([{ ...title, parentSpanId: root.spanId }]);
  // The replayed answer, and the title.
  await eventually(async () => (await heir.metric('turnmark_late_records_total')) === 2);
  expect(await heir.metric('turnmark_results_total')).toBe(0);
});

test("a stalled judge holds no check back, and a dead worker's waiting turns are judged by another", async () => {
  const held = Promise.withResolvers<void>();
  const judge = await fickleJudge(() => held.promise);
  const gateway = await startGateway(settings(), {
    judge: { ...judge.config, budget: NO_LIMIT, concurrency: 2 },
    evals: [RELEVANCE, CHECK],
  });
  await gateway.send(turns(120).flat());
  const worker = await gateway.worker();
  await eventually(() => gateway.results().length === 120 && judge.calls.length === 2);
  expect(await worker.metric('turnmark_pending_results')).toBe(120);
  await worker.stop('SIGKILL');
  held.resolve();
  await gateway.worker();
  await eventually(() => gateway.results().length === 240);
  expect(judge.calls).toHaveLength(122);
});

test('a conversation whose turns lie in many partitions is scored once and whole, though its worker dies', async () => {
  const judge = await fickleJudge();
  const gateway = await startGateway(settings(), {
    judge: { ...judge.config, budget: NO_LIMIT },
    evals: [{ name: 'talk', evaluation_level: 'conversation', evaluators: [{ evaluator: 'builtin.coherence' }] }],
    conversations: { idle: '4s' },
  });
  const workers = await Promise.all([gateway.worker(), gateway.worker()]);
  await balanced(...workers);
  // Its partitions have no owner for longer than a conversation may be idle.
  await workers[0].stop('SIGKILL');
  const ids = ['a', 'b', 'c', 'd', 'e'];
  const said = (id: string) => Array.from({ length: PARTITIONS }, (_, index) => `Question ${index} of ${id}?`);
  const turnsOf = (id: string) =>
    said(id).flatMap((query, index) =>
      turnIn(index, { query, start: Date.now() + index * 100, attributes: { 'gen_ai.conversation.id': id } }),
    );
  await gateway.send(ids.flatMap(turnsOf));
  await eventually(() => gateway.results().length >= ids.length);
  await workers[1].stop('SIGKILL');

  await gateway.worker();
  await gateway.send(turnsOf('last'));
  await eventually(() => gateway.results().length > ids.length);
  const whole = (data: string) =>
    [...ids, 'last'].find((id) => said(id).every((query) => data.includes(query))) ?? data;
  expect(judge.calls.map(({ data }) => whole(data)).toSorted()).toEqual([...ids, 'last']);
});

test('the judge budget holds for the group, and for a worker that starts with an empty folder', async () => {
  await withinOneHour();
  const judge = await fickleJudge();
  const gateway = await startGateway(settings(), {
    // In a larger budget, each decision on a turn in its last quarter would be put off for half a minute.
    judge: { ...judge.config, budget: { turns_per_hour: 3 } },
    evals: [RELEVANCE],
  });
  const workers = await Promise.all([gateway.worker(), gateway.worker()]);
  await balanced(...workers);
  await gateway.send([...turnIn(0), ...turnIn(3)]);
  await eventually(() => gateway.results().length === 2);
  await Promise.all(workers.map((worker) => worker.stop()));

  const heir = await gateway.worker();
  await balanced(heir);
  expect(await heir.metric('turnmark_judge_budget_spent', { limit: 'turns_per_hour' })).toBeCloseTo(2);
  for (let sent = 1; sent <= PARTITIONS; sent++) {
    await gateway.send(turnIn(sent));
    await eventually(async () => (await heir.metric('turnmark_results_total')) === sent);
  }
  expect(judge.calls).toHaveLength(3);
});

test("a schedule fires once, on the whole group's traffic, and goes on when its workers die", async () => {
  const judge = await fickleJudge();
  const gateway = await startGateway(settings(), {
    judge: { ...judge.config, budget: NO_LIMIT },
    evals: [{ ...RELEVANCE, trigger: { cron: '*/5 * * * * *' } }],
  });
  const workers = await Promise.all([gateway.worker(), gateway.worker()]);
  await balanced(...workers);
  const stateAt = async ({ urls }) => (await (await fetch(`${urls.admin}/api/v1/schedules/judged`)).json()).state;
  await eventually(async () => (await Promise.all(workers.map(stateAt))).every((state) => state.scored_until));
  const [early, late] = [turns(PARTITIONS).flat(), turns(PARTITIONS).flat()];
  await gateway.send(early);
  await eventually(() => gateway.results().length === PARTITIONS);
  await Promise.all(workers.map((worker) => worker.stop('SIGKILL')));
  await gateway.worker();
  await gateway.send(late);
  await eventually(() => gateway.results().length === 2 * PARTITIONS);
  expect(traceIds(gateway.results())).toEqual(traceIds([...early, ...late]));
  expect(judge.calls).toHaveLength(2 * PARTITIONS);

  const run = await runCli(['eval', 'run', 'start', '--eval', 'judged', '-o', 'json'], { cwd: gateway.receiver.dir });
  expect(run.json().result_counts, run.stdout + run.stderr).toMatchObject({ total: 2 * PARTITIONS });
});

test('explain, delete and schedule changes work from any process, and a deletion holds against a replay', async () => {
  const kafka = settings();
  const gateway = await startGateway(kafka, { evals: [CHECK] });
  const workers = await Promise.all([gateway.worker(), gateway.worker()]);
  await balanced(...workers);
  const run = async (...args: string[]) => {
    const { code, stdout, stderr, json } = await runCli([...args, '-o', 'json'], { cwd: workers[0].dir });
    expect(code, stdout + stderr).toBe(0);
    return json();
  };
  const inConversation = { attributes: { 'gen_ai.conversation.id': 'private' } };
  const [kept, byTrace] = [turnIn(0), turnIn(1)];
  const byConversation = [turnIn(2, inConversation), [{ traceId: traceIn(3), name: 'no turn', ...inConversation }]];
  await gateway.send([kept, byTrace, ...byConversation].flat());
  await eventually(() => gateway.results().length === 3);
  const explained = () => run('explain', byTrace[0].traceId);
  await eventually(async () => (await explained()).exports[0].results === 'sent');
  expect(await explained()).toMatchObject({
    spans: 2,
    turns: [{ evals: [{ state: 'selected' }] }],
    exports: [{ originals: 'sent' }],
  });

  expect(await run('delete', 'trace', byTrace[0].traceId)).toMatchObject({ turns: 1 });
  expect(await run('delete', 'conversation', 'private')).toMatchObject({ traces: 2, turns: 1 });
  expect(await explained()).toMatchObject({ spans: 0, turns: [], why: 'This trace was deleted.' });
  expect((await run('eval', 'run', 'start', '--eval', 'checked')).result_counts).toMatchObject({ total: 1 });

  await run('schedule', 'disable', 'checked');
  for (const { urls } of workers)
    await eventually(async () => (await (await fetch(`${urls.admin}/api/v1/status`)).json()).evals.length === 0);
  await run('schedule', 'enable', 'checked');

  // A new exporter reads the topics from their start, and so does scoring once its offsets are gone.
  await Promise.all(workers.map((worker) => worker.stop()));
  const admin = new Admin({ clientId: 'test', bootstrapBrokers: kafka.brokers });
  onTestFinished(() => admin.close());
  // A worker that had no time to leave the group stays in it until its session ends.
  await vi.waitFor(() => admin.deleteGroups({ groups: [`${kafka.topic}.scoring`] }), 240_000);
  const second = await startOtlpSink();
  onTestFinished(() => second.close());
  const heir = await gateway.worker(undefined, { exporters: { 'otlp/second': { endpoint: second.url } } });
  const last = turns(PARTITIONS);
  await gateway.send(last.flat());
  await eventually(() => second.logs.length >= PARTITIONS + 1 && second.spans.length >= 2 * (PARTITIONS + 1));
  const remaining = traceIds([kept, ...last].flat());
  expect([traceIds(second.spans), traceIds(second.logs), traceIds(await heir.storedTurns())]).toEqual([
    remaining,
    remaining,
    remaining,
  ]);
});

test('while the store is down, originals are exported, and scoring then catches up', async () => {
  const gateway = await startGateway(settings(), { evals: [CHECK] });
  await postgres().stop('SIGKILL');
  try {
    await gateway.worker();
    await gateway.send(turns(PARTITIONS).flat());
    await eventually(() => gateway.sink.spans.length === 2 * PARTITIONS);
  } finally {
    await postgres().start();
  }
  await eventually(() => gateway.results().length === PARTITIONS);
});
