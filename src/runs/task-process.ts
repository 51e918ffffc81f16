import { constants, getPriority, setPriority } from 'node:os';
import { buffer } from 'node:stream/consumers';
import { deserialize } from 'node:v8';
import type { Config } from '../config/load.ts';
import { followProxyVariables } from '../config/proxy.ts';
import { keepHeapSmall } from './heap.ts';
import { executeTask } from './task.ts';

// The sidecar, and the app beside it, come first.
setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
keepHeapSmall();
followProxyVariables();
const interruption = new AbortController();
process.once('SIGTERM', () => interruption.abort());
const { config, id }: { config: Config; id: string } = deserialize(await buffer(process.stdin));
await executeTask(config, id, interruption.signal);
