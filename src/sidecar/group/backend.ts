import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import type { Config } from '../../config/load.ts';
import { notWithKafka } from '../../config/sections/kafka.ts';
import { UserError } from '../../model/errors.ts';
import { KafkaLog } from '../../log/kafka/kafka-log.ts';
import type { Backend } from '../backend.ts';
import { GroupPipeline } from './pipeline.ts';

function refuseDeletion(): never {
  throw notWithKafka('delete');
}

export async function openGroupBackend(config: Config, database: DatabaseSync): Promise<Backend> {
  if (existsSync(join(config.data_dir, 'log.db'))) {
    throw new UserError(
      'data_unusable',
      `${config.data_dir} belongs to a Turnmark without Kafka, whose backlog and schedules would be left behind.`,
      'Let that one finish, and point data_dir at another folder.',
    );
  }
  const log = await KafkaLog.open(config);
  const pipeline = new GroupPipeline(config, log, database);
  return {
    log,
    pipeline,
    schedules: pipeline.schedules,
    pruner: undefined,
    absentReaders: () => [],
    eraseHandlers: async () => ({ deleteTrace: refuseDeletion, deleteConversation: refuseDeletion }),
  };
}
