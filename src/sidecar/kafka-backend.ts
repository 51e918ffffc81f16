import type { Config } from '../config/load.ts';
import { ignoreAbort } from '../log/kafka/client.ts';
import type { GroupReader } from '../log/kafka/group-reader.ts';
import { KafkaLog } from '../log/kafka/kafka-log.ts';
import { startRelays } from '../log/kafka/relay.ts';
import { hasLog } from '../log/sqlite/table.ts';
import { UserError } from '../model/errors.ts';
import type { LogReader } from '../model/log.ts';
import { Pipeline } from '../pipeline/pipeline.ts';
import type { Store } from '../store/store.ts';
import { gauge } from '../telemetry/metrics.ts';
import type { LogBackend } from './backend.ts';
import { upgradeKafka } from './kafka-upgrade.ts';

/** A window is read this long after its end, for writes under way and for a broker whose clock is behind. */
const SETTLE_MS = 5000;

export async function openKafkaBackend(config: Config, store: Store): Promise<LogBackend> {
  if (hasLog(config.data_dir)) {
    throw new UserError(
      'data_unusable',
      `${config.data_dir} belongs to a Turnmark without Kafka, whose backlog would be left behind.`,
      'Let that Turnmark deliver its backlog, and give this one another data_dir.',
    );
  }
  const log = await KafkaLog.open(config);
  const pipeline = new Pipeline(config, log, store);
  const isWorker = log.cluster.settings.role !== 'receiver';
  const stopping = new AbortController();
  let relays: LogReader[] = [];
  let upgraded: Promise<void> | undefined;
  let isUpgraded = false;
  return {
    log,
    pipeline,
    schedules: {
      now: () => Date.now() - SETTLE_MS,
      startsRuns: () => isUpgraded,
      log: { seal() {}, isOverSize: () => false },
    },
    pruner: undefined,
    absentReaders: () => [],
    afterLogChanged() {},
    startScoring(evalsAreSet) {
      if (!isWorker) return;
      upgraded = upgradeKafka({ config, log, store }, stopping.signal).then((spans) => {
        pipeline.scoredElsewhere = spans;
        isUpgraded = true;
      }, ignoreAbort(stopping.signal));
      pipeline.start(Promise.all([evalsAreSet, upgraded]));
      relays = startRelays(log);
      gauge('kafka_partitions', 'Partitions that this worker scores.', [], (metric) =>
        metric.set((pipeline.reader as GroupReader).partitionCount),
      );
    },
    async close() {
      stopping.abort();
      await Promise.all([upgraded, ...relays.map((relay) => relay.stop())]);
      await log.close();
    },
  };
}
