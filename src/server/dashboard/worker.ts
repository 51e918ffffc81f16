import { workerData } from 'node:worker_threads';
import { answerCalls } from '../../api/thread.ts';
import { createDashboardHandlers } from './handlers.ts';

answerCalls(() => createDashboardHandlers(workerData));
