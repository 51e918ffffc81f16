import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../config/load.ts';
import { notWithKafka } from '../config/sections/kafka.ts';
import { KafkaLog } from '../log/kafka/kafka-log.ts';
import { UserError } from '../model/errors.ts';
import { resultSettings } from '../pipeline/live-eval.ts';
import { Pipeline } from '../pipeline/pipeline.ts';
import type { Store } from '../store/store.ts';
import type { Backend } from './backend.ts';
import { recordRunResults } from './run-results.ts';

/** A window is read this long after its end, for writes under way and for a broker whose clock is behind. */
const SETTLE_MS = 5000;

function refuseDeletion(): never {
  throw notWithKafka('delete');
}

export async function openKafkaBackend(config: Config, store: Store): Promise<Backend> {
  if (existsSync(join(config.data_dir, 'log.db'))) {
    throw new UserError(
      'data_unusable',
      `${config.data_dir} belongs to a Turnmark without Kafka, whose backlog would be left behind.`,
      'Let that one finish, and point data_dir at another folder.',
    );
  }
  const log = await KafkaLog.open(config);
  const pipeline = new Pipeline(config, log, store);
  return {
    log,
    pipeline,
    schedules: {
      now: () => Date.now() - SETTLE_MS,
      startsRuns: log.cluster.settings.role !== 'receiver',
      log: { seal() {}, isOverSize: () => false },
      record: (definition, scored) =>
        recordRunResults(pipeline.recorder, {
          evalName: definition.name,
          settings: resultSettings(definition, config),
          scored,
        }),
    },
    pruner: undefined,
    absentReaders: () => [],
    eraseHandlers: async () => ({ deleteTrace: refuseDeletion, deleteConversation: refuseDeletion }),
  };
}
