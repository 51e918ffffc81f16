import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished, TestRunner } from 'vitest';
import type { Postgres } from '../../scripts/postgres/server.ts';
import { sql, type Sql } from '../../src/store/database/sql.ts';
import { RESULTS } from '../../src/store/results/schema.ts';
import { openStore, type StoreLocation } from '../../src/store/store.ts';
import { startJudge, type JudgeOptions } from '../support/judge.ts';
import { seededRandom } from '../support/random.ts';
import { until } from '../support/server.ts';
import { startSidecar, type SidecarOptions } from '../support/sidecar.ts';
import { startAppInsights, startOtlpSink } from '../support/sinks.ts';
import { connect } from './clients.ts';
import { exchangeOf, type Exchange, type Request, type SentTurn } from './traffic.ts';

export const EVALUATORS = ['response_finished', 'relevance'];

export async function queryResults<Row>(location: StoreLocation, query: Sql): Promise<Row[]> {
  await using store = await openStore(location);
  return await store.database(RESULTS).all<Row>(query);
}

export type Rig = Awaited<ReturnType<typeof startRig>>;

/**
 * The built sidecar between clients that retry as OTLP's do, two destinations and a judge that never gives the same
 * verdict twice. It keeps what `checkInvariants` needs. `config.judge` and `config.exporters` add to its own settings.
 * With `config.store` there may be several `replicas`. As beside an app, all the records of a trace go to one of them.
 */
export async function startRig({
  config = {},
  env,
  seed = 1,
  replicas = 1,
}: SidecarOptions & { seed?: number; replicas?: number } = {}) {
  const random = seededRandom(seed);
  const [otlp, azure] = await Promise.all([startOtlpSink(), startAppInsights()]);
  const judge = await startJudge({
    apiKey: config.judge?.api_key,
    reply: async (call, count) =>
      (await rig.judgeFault?.(call, count)) ?? {
        content: { relevance: { reason: `Call ${count}.`, score: 1 + (count % 5) } },
      },
  });
  const settings = {
    evals: [{ name: 'live', evaluators: EVALUATORS.map((name) => ({ evaluator: `builtin.${name}` })) }],
    results: { shapes: ['event'] },
    ...config,
    judge: { ...judge.config, budget: { turns_per_hour: 1e9, tokens_per_day: 1e12 }, ...config.judge },
    exporters: {
      otlp: { endpoint: otlp.url, ...config.exporters?.otlp },
      app_insights: { connection_string: azure.connectionString, ...config.exporters?.app_insights },
    },
  };
  const sidecars = await Promise.all(Array.from({ length: replicas }, () => startSidecar({ config: settings, env })));
  // Undefined while a sidecar is down, when its ports could be anyone's.
  const clients: (ReturnType<typeof connect> | undefined)[] = sidecars.map(({ urls }) => connect(urls));
  let isClosed = false;

  const rig = {
    sidecars,
    get sidecar() {
      return sidecars[0];
    },
    settings,
    otlp,
    azure,
    judge,
    random,
    judgeFault: undefined as JudgeOptions['reply'],
    turns: [] as SentTurn[],
    acknowledged: new Set<Request>(),
    retries: 0,
    /** For each trace whose verdict was found stored while the sidecar was down: how many calls the judge had had. */
    storedAtCall: new Map<string, number>(),
    /** Results that the running process found pending. */
    inherited: 0,

    /** Tries until the request is acknowledged, over any transport. */
    async send(request: Request, replica = 0) {
      for (; ; await sleep(50)) {
        if (isClosed) return;
        if (!clients[replica]) continue;
        if (await clients[replica].ways[Math.floor(random() * 4)](request.signal, request.body)) break;
        rig.retries++;
      }
      rig.acknowledged.add(request);
    },

    async sendExchange({ turns, requests }: Exchange, pauseMs = 0) {
      rig.turns.push(...turns);
      const replica = replicas > 1 ? Math.floor(random() * replicas) : 0;
      for (const request of requests) await rig.send(request, replica).then(() => sleep(random() * pauseMs));
    },

    /** Several clients send until the function that this returns is called. It waits for their last requests. */
    load({ senders = 4, pauseMs = 120 } = {}) {
      const state = { isOn: true };
      const running = Array.from({ length: senders }, async () => {
        while (state.isOn && !isClosed) await rig.sendExchange(exchangeOf(6, Math.floor(random() * 3)), pauseMs);
      });
      return () => ((state.isOn = false), Promise.all(running));
    },

    /** Waits until this many more turns have been started. */
    async moreTurns(count: number) {
      const goal = rig.turns.length + count;
      await until(() => rig.turns.length >= goal);
    },

    async stop(signal: NodeJS.Signals, replica = 0) {
      const closing = clients[replica];
      clients[replica] = undefined;
      const code = await sidecars[replica].stop(signal);
      closing?.close();
      const rows = await queryResults<{ id: string; status: string }>(
        sidecars[replica].location,
        sql`SELECT trace_id AS id, status FROM results JOIN turns ON turns.id = turn_id
          WHERE criterion_id IN (SELECT id FROM criteria WHERE name = 'relevance')`,
      );
      rig.inherited = rows.filter(({ status }) => status === 'pending').length;
      for (const { id, status } of rows) {
        if (status !== 'pending' && !rig.storedAtCall.has(id)) rig.storedAtCall.set(id, judge.calls.length);
      }
      return code;
    },

    async start(replica = 0) {
      sidecars[replica] = await startSidecar({ config: settings, env, dir: sidecars[replica].dir });
      clients[replica] = connect(sidecars[replica].urls);
    },

    async close() {
      isClosed = true;
      await Promise.all(sidecars.map((sidecar) => sidecar.stop('SIGKILL')));
      for (const client of clients) client?.close();
      await Promise.all([otlp.close(), azure.close(), judge.close()]);
    },
  };
  if (TestRunner.getCurrentTest()) onTestFinished(() => rig.close());
  return rig;
}

interface Kills {
  onRound?: (round: number) => void;
  /** The shared store's server, which is killed in about one round of five. */
  postgres?: Postgres;
}

/** Kills a sidecar at random moments under load. The judge takes a while, so that some work is always pending. */
export async function killRounds(rig: Rig, rounds: number, { onRound, postgres }: Kills = {}) {
  rig.judgeFault = () => sleep(rig.random() * 200);
  rig.otlp.misbehave = rig.azure.misbehave = () => ({ delayMs: rig.random() * 100 });
  const finish = rig.load({ senders: 8 });
  let storeKills = 0;
  for (let round = 1; round <= rounds; round++) {
    // Some kills fall in the recovery from the one before.
    if (rig.random() < 0.75) await rig.moreTurns(60);
    await sleep(rig.random() * 600);
    const replica = rig.sidecars.length > 1 ? Math.floor(rig.random() * rig.sidecars.length) : 0;
    await rig.stop('SIGKILL', replica);
    onRound?.(round);
    // The other sidecars are at work when the store dies, and the killed one starts without it.
    const killsStore = postgres && (rig.random() < 0.2 || (round === rounds && storeKills === 0));
    if (killsStore) await postgres.stop('SIGKILL');
    await rig.start(replica);
    if (!killsStore) continue;
    await rig.moreTurns(30);
    await postgres.start();
    storeKills++;
  }
  await finish();
  return { storeKills };
}
