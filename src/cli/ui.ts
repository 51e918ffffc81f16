import { spawn } from 'node:child_process';
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { startAdmin } from '../server/server.ts';
import { dashboardServices } from '../server/services.ts';
import type { RunningServer } from '../net/listen.ts';
import { loadConfig } from '../config/load.ts';
import { UserError } from '../model/errors.ts';
import { runningAdminUrl } from '../data-folder/lock.ts';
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

export async function ui(folder: string | undefined, options: UiOptions): Promise<void> {
  const { port } = options;
  if (port !== undefined && !(/^\d+$/.test(port) && Number(port) < 65_536)) {
    throw new UserError('usage', `--port takes a number from 0 to 65535, not "${port}".`);
  }
  const config = loadConfig(options.config);
  if (folder !== undefined) {
    config.data_dir = resolve(folder);
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      throw new UserError(
        'no_data',
        `There is no folder ${config.data_dir}.`,
        'Name a data folder, such as .turnmark.',
      );
    }
  }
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
