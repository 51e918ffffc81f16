import { workerData } from 'node:worker_threads';
import { answerCalls } from '../../api/thread.ts';
import { followProxyVariables } from '../../config/proxy.ts';
import { openStore } from '../../store/store.ts';
import { createEvalHandlers } from './service.ts';

followProxyVariables();
const store = await openStore(workerData);
answerCalls(() => createEvalHandlers(workerData, store));
