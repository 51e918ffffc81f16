import { parentPort } from 'node:worker_threads';
import { createBirpc } from 'birpc';
import { SqliteFiles, type Request } from './sqlite-files.ts';

const files = new SqliteFiles();

createBirpc(
  { answer: (request: Request) => files.answer(request), close: () => files.close() },
  { post: (data) => parentPort!.postMessage(data), on: (listener) => parentPort!.on('message', listener) },
);
