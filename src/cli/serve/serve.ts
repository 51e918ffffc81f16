import { flushCompileCache } from 'node:module';
import { loadConfig } from '../../config/load.ts';
import { startSidecar } from '../../sidecar/sidecar.ts';
import type { GlobalOptions } from '../output.ts';
import { printStarted, showResults } from './display.ts';
import { stopOnSignal } from './stop.ts';

export async function serve(options: GlobalOptions): Promise<void> {
  // Other commands end when their output cannot be written. Telemetry must go on flowing.
  process.stdout.removeAllListeners('error').on('error', () => {});
  const config = loadConfig(options.config);
  const starting = startSidecar(config);
  const stopped = stopOnSignal(starting);
  const sidecar = await starting;
  printStarted(sidecar, config, options);
  // Node would hold it in memory until the process ends.
  flushCompileCache();
  if (config.exporters.length === 0 && options.output !== 'json') showResults(sidecar);
  await stopped;
}
