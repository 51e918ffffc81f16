import { parentPort, workerData } from 'node:worker_threads';
import { messageOf, UserError } from '../model/errors.ts';
import type { Answer, Call } from './service-thread.ts';
import { createEvalHandlers } from './service.ts';

let handlers: ReturnType<typeof createEvalHandlers> | undefined;

async function answer({ id, operation, input }: Call): Promise<Answer> {
  try {
    handlers ??= createEvalHandlers(workerData);
    return { id, value: await handlers[operation](input as never) };
  } catch (error) {
    const known = error instanceof UserError ? { code: error.code, suggestion: error.suggestion } : {};
    return { id, error: { message: messageOf(error), ...known } };
  }
}

parentPort!.on('message', (call: Call) => void answer(call).then((reply) => parentPort!.postMessage(reply)));
