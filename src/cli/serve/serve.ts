import { flushCompileCache } from 'node:module';
import { loadConfig } from '../../config/load.ts';
import { startSidecar } from '../../sidecar/sidecar.ts';
import type { GlobalOptions } from '../output.ts';
import { printStarted, showResults } from './display.ts';
import { stopOnSignal } from './stop.ts';

export async function serve(options: GlobalOptions): Promise<void> {
  // Other commands exit when stdout breaks. The sidecar must go on receiving telemetry.
  process.stdout.removeAllListeners('error').on('error', () => {});
  const config = loadConfig(options.config);
  const starting = startSidecar(config);
  const stopped = stopOnSignal(starting);
  const sidecar = await starting;
  printStarted(sidecar, config, options);
  // Write the compile cache now, or Node keeps it in memory until the process ends.
  flushCompileCache();
  if (config.exporters.length === 0 && options.output !== 'json') showResults(sidecar);
  await stopped;
}
