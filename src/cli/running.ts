import type { Connection } from '../api/remote.ts';
import type { Config } from '../config/load.ts';
import { runningAdminUrl } from '../store/lock.ts';

/** The admin API of the sidecar that is running on the config's data folder, if one is. */
export function runningSidecar(config: Config): Connection | undefined {
  const endpoint = runningAdminUrl(config.data_dir);
  return endpoint === undefined ? undefined : { endpoint, token: config.admin.token };
}
