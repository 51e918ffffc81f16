import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../config/load.ts';
import { folderId } from '../data-folder/id.ts';
import { persist } from '../log/kafka/client.ts';
import type { KafkaLog } from '../log/kafka/kafka-log.ts';
import { OldTopics } from '../log/kafka/old-topics.ts';
import { unlessAborted } from '../model/abort.ts';
import { DAY_MS } from '../model/time.ts';
import { BackgroundTask } from '../net/background.ts';
import { StoreAccess } from '../pipeline/store-access.ts';
import { Leases } from '../store/leases.ts';
import type { TurnWrite } from '../store/results/batch.ts';
import { RESULTS } from '../store/results/schema.ts';
import { readState, saveState } from '../store/results/state.ts';
import { ResultWriter } from '../store/results/writer.ts';
import { ScheduleStore } from '../store/schedules.ts';
import type { Store } from '../store/store.ts';
import { logger, warnOccasionally } from '../telemetry/logger.ts';

const LEASE_MS = 15_000;
const POLL_MS = 500;
const TURNS_PER_WRITE = 200;
/** By then every partition has been read past what 0.1.0 had scored. */
const REPLAYED_WITHIN_MS = 7 * DAY_MS;

interface Upgraded {
  at: number;
  finishedSpans: [traceId: string, spanIds: string[]][];
}

interface Parts {
  config: Config;
  log: KafkaLog;
  store: Store;
  access: StoreAccess;
  old: OldTopics;
}

async function moveConversations({ config, access, old }: Parts): Promise<number> {
  const writer = new ResultWriter(access.database, folderId(config.data_dir));
  // One turn may wait for several evals, whose records lie in different partitions.
  const byTurn = new Map<string, TurnWrite>();
  for await (const { evalName, receivedAt, turn } of old.openConversationTurns()) {
    const key = turn.traceId + turn.answerSpanId;
    const write = byTurn.get(key) ?? { turn, receivedAt, joinsStoredTurn: true, results: [], pending: [], opens: [] };
    if (!write.opens!.some((open) => open.evalName === evalName)) write.opens!.push({ evalName, checkAt: receivedAt });
    byTurn.set(key, write);
  }
  for (const writes = [...byTurn.values()]; writes.length > 0;) {
    const some = writes.splice(0, TURNS_PER_WRITE);
    await access.persist(() => writer.write(some));
  }
  return byTurn.size;
}

/** Safe to repeat after a crash: results are copied again under the same ids, and the rest is stored once. */
async function upgrade(parts: Parts): Promise<Upgraded> {
  const { config, log, store, access, old } = parts;
  let results = 0;
  for await (const payload of old.undeliveredResults(config.exporters.map(({ name }) => name))) {
    await persist('store results', access.signal, () => log.append(payload));
    results += payload.items;
  }
  const conversationTurns = await moveConversations(parts);
  const schedules = await old.scheduleProgress();
  for (const [name, progress] of schedules)
    await access.persist(() => new ScheduleStore(store).changeProgress(name, (scopes) => scopes.set('', progress)));
  const upgraded = { at: Date.now(), finishedSpans: [...(await old.finishedSpans())] };
  logger.info(
    { results, conversationTurns, schedules: schedules.length },
    "Took over what 0.1.0 left in Kafka's topics",
  );
  return upgraded;
}

/**
 * Takes over from workers of 0.1.0, where their topics exist. One worker does it, once the last old one has stopped, and
 * the others wait. Resolves to the spans that 0.1.0 had scored, by trace. Rejects only when `signal` aborts.
 */
export async function upgradeKafka(
  { config, log, store }: Pick<Parts, 'config' | 'log' | 'store'>,
  signal: AbortSignal,
): Promise<Map<string, string[]>> {
  await using old = new OldTopics(log.cluster, signal);
  if (!(await old.exist())) return new Map();
  const access = new StoreAccess(store.database(RESULTS), signal);
  const leases = new Leases(store, folderId(config.data_dir));
  const name = `kafka-upgrade/${log.cluster.topics.telemetry}`;
  for (; ; await sleep(POLL_MS, undefined, { signal })) {
    const isLeader = await access.persist(() => leases.acquire(name, LEASE_MS));
    const done = await access.persist((database) => readState<Upgraded>(database, name));
    if (done) return new Map(done.at > Date.now() - REPLAYED_WITHIN_MS ? done.finishedSpans : []);
    if (!isLeader) continue;
    // No worker of this version joins the group before the upgrade is done, so any member is an old one.
    if (await persist('look up a group', signal, () => log.cluster.hasMembers('scoring'))) {
      warnOccasionally('kafka-upgrade', {}, 'Scoring waits until every worker of 0.1.0 has stopped');
      continue;
    }
    await using _renewal = new BackgroundTask({ everyMs: LEASE_MS / 3, failure: 'Cannot renew a lease' }, (stop) =>
      unlessAborted(leases.acquire(name, LEASE_MS), stop),
    );
    const upgraded = await upgrade({ config, log, store, access, old });
    await access.persist((database) => saveState(database, name, upgraded));
  }
}
