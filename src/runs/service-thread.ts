import { extname } from 'node:path';
import { evalRoutes } from '../api/evals.ts';
import type { Handlers } from '../api/route.ts';
import { threadedHandlers } from '../api/thread.ts';
import type { Config } from '../config/load.ts';

export function threadedEvalHandlers(config: Config): Handlers<typeof evalRoutes> {
  return threadedHandlers(evalRoutes, new URL(`service-worker${extname(import.meta.url)}`, import.meta.url), config);
}
