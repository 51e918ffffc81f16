import { buffer } from 'node:stream/consumers';
import { deserialize } from 'node:v8';
import type { Config } from '../../config/load.ts';
import { enterBackground } from './background.ts';
import { keepHeapSmall } from './heap.ts';
import { executeTask } from './task.ts';

enterBackground();
keepHeapSmall();
const interruption = new AbortController();
process.once('SIGTERM', () => interruption.abort());
const { config, id }: { config: Config; id: string } = deserialize(await buffer(process.stdin));
await executeTask(config, id, interruption.signal);
