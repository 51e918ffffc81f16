import { workerData } from 'node:worker_threads';
import { answerCalls } from '../../api/thread.ts';
import { openStore, type StoreLocation } from '../../store/store.ts';
import { createDashboardHandlers } from './handlers.ts';

const location: StoreLocation = workerData;
const store = await openStore(location);
answerCalls(() => createDashboardHandlers(store));
