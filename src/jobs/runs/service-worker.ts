import { workerData } from 'node:worker_threads';
import { answerCalls } from '../../api/thread.ts';
import { followProxyVariables } from '../../config/proxy.ts';
import { createEvalHandlers } from './service.ts';

followProxyVariables();
answerCalls(() => createEvalHandlers(workerData));
