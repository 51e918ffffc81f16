import { formatAddress } from '../net/listen.ts';
import { remoteService, type Connection } from '../api/remote.ts';
import { statusRoutes, type Status } from '../api/status.ts';
import type { Config } from '../config/load.ts';
import { httpUrl } from '../config/scalars.ts';
import { UserError } from '../model/errors.ts';
import { runningAdminUrl } from '../data-folder/lock.ts';

/** The addresses at which this machine reaches the config's own sidecar, best first. */
export function ownAdminUrls({ admin: { listen, tls }, data_dir }: Config): string[] {
  const running = runningAdminUrl(data_dir);
  const isLocal = ['0.0.0.0', '::', '127.0.0.1', 'localhost'].includes(listen.host);
  const configured = (isLocal ? ['127.0.0.1', 'localhost'] : [listen.host]).map(
    (host) => `${tls ? 'https' : 'http'}://${formatAddress({ host, port: listen.port })}`,
  );
  return running ? [running, ...configured] : configured;
}

/**
 * Connects to `endpoint`, which the user gave as `flag`. The config's token is sent only to the config's own sidecar.
 */
export function connectionTo(endpoint: string, flag: string, config: Config): Connection {
  if (!httpUrl.safeParse(endpoint).success) {
    throw new UserError('usage', `${flag} takes a sidecar's admin address, such as http://127.0.0.1:4380.`);
  }
  const isOwn = ownAdminUrls(config).some((url) => URL.parse(url)?.origin === new URL(endpoint).origin);
  return { endpoint, token: process.env.TURNMARK_ADMIN_TOKEN || (isOwn ? config.admin.token : undefined) };
}

/** The admin API of the sidecar that is running on the config's data folder, if one is. */
export function runningSidecar(config: Config): Connection | undefined {
  const endpoint = runningAdminUrl(config.data_dir);
  return endpoint === undefined ? undefined : { endpoint, token: config.admin.token };
}

export function statusOfSidecar(sidecar: Connection): Promise<Status> {
  return remoteService(statusRoutes, sidecar).getStatus({});
}
