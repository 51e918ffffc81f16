import { spawn } from 'node:child_process';
import { existsSync, globSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { startAdmin } from '../server/server.ts';
import { dashboardServices } from '../server/services.ts';
import type { RunningServer } from '../net/listen.ts';
import { loadCommandConfig, type Config } from '../config/load.ts';
import { UserError } from '../model/errors.ts';
import { runningAdminUrl } from '../data-folder/lock.ts';
import { storeFiles } from '../store/store.ts';
import { print, printJson, type GlobalOptions } from './output.ts';

export interface UiOptions extends GlobalOptions {
  port?: string;
  open: boolean;
}

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer' };
const GRACE_MS = 2000;

function openBrowser(url: string): void {
  spawn(OPENERS[process.platform] ?? 'xdg-open', [url], { stdio: 'ignore', detached: true })
    // A machine without a desktop has no opener, and the address has been printed.
    .on('error', () => {})
    .unref();
}

/** `folder` is a project, with a turnmark.yaml or a .turnmark in it, or else a data folder itself. */
function configOf(folder: string, configFile: string | undefined): Config {
  const advice = 'Name a project, or a data folder such as .turnmark.';
  if (!existsSync(folder)) throw new UserError('no_data', `There is no folder ${folder}.`, advice);
  const ownConfig = join(folder, 'turnmark.yaml');
  if (configFile === undefined && existsSync(ownConfig)) return loadCommandConfig(ownConfig);
  const dataDir = [join(folder, '.turnmark'), folder].find(
    (cwd) => globSync('{results,runs,log}.db', { cwd }).length > 0,
  );
  if (dataDir === undefined) throw new UserError('no_data', `There is no Turnmark data in ${folder}.`, advice);
  // A folder with results of its own is what was asked for, whatever store the config names.
  const config = loadCommandConfig(configFile);
  return { ...config, data_dir: dataDir, store: storeFiles(dataDir).length > 0 ? undefined : config.store };
}

export async function ui(folder: string | undefined, options: UiOptions): Promise<void> {
  const { port } = options;
  if (port !== undefined && !(/^\d+$/.test(port) && Number(port) < 65_536)) {
    throw new UserError('usage', `--port takes a number from 0 to 65535, not "${port}".`);
  }
  const config = folder === undefined ? loadCommandConfig(options.config) : configOf(resolve(folder), options.config);
  const { admin, data_dir } = config;
  const listen = (on: number): Promise<RunningServer> =>
    startAdmin(
      { ...admin, listen: { ...admin.listen, port: on } },
      { isReady: () => true, services: dashboardServices(config) },
    );
  // The configured port is usually taken by the sidecar itself.
  const server = await (port === undefined ? listen(admin.listen.port).catch(() => listen(0)) : listen(Number(port)));
  const stopped = new Promise((stop) => process.on('SIGTERM', stop).on('SIGINT', stop));

  const sidecar = runningAdminUrl(data_dir);
  if (options.output === 'json') {
    printJson({ url: server.url, data_dir, sidecar_url: sidecar ?? null });
  } else {
    print(`Dashboard  ${server.url}\nData       ${data_dir}`);
    if (sidecar) print(`A sidecar runs on this folder. Its own dashboard also shows backlog and budget: ${sidecar}`);
    print('Press Ctrl-C to stop.');
    if (options.open && process.stdout.isTTY) openBrowser(server.url);
  }
  await stopped;
  await server.close(GRACE_MS);
}
