import { workerData } from 'node:worker_threads';
import { answerCalls } from '../../api/thread.ts';
import { openStore } from '../../store/store.ts';
import { createInsightHandlers } from './handlers.ts';

const store = await openStore(workerData);
answerCalls(() => ({ ...createInsightHandlers(workerData, store) }));
