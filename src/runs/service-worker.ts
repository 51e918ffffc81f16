import { workerData } from 'node:worker_threads';
import { answerCalls } from '../api/thread.ts';
import { createEvalHandlers } from './service.ts';

answerCalls(() => createEvalHandlers(workerData));
