import { workerData } from 'node:worker_threads';
import { answerCalls } from '../../api/thread.ts';
import type { Config } from '../../config/load.ts';
import { openStore } from '../../store/store.ts';
import { createDashboardHandlers } from './handlers.ts';

const config: Config = workerData;
const store = await openStore(config);
answerCalls(() => createDashboardHandlers(store, config.dimensions));
