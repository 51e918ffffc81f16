import { existsSync } from 'node:fs';
import { eraseRoutes } from '../api/erase.ts';
import { localService } from '../api/local.ts';
import { remoteService } from '../api/remote.ts';
import { loadCommandConfig } from '../config/load.ts';
import { refuseUnderOtherVersion } from '../data-folder/lock.ts';
import { eraseHandlers } from '../erase/erase.ts';
import { UserError } from '../model/errors.ts';
import { openStore } from '../store/store.ts';
import { runningSidecar } from './connection.ts';
import { print, printable, printJson, type GlobalOptions } from './output.ts';

export async function erase(
  kind: 'trace' | 'conversation' | 'user',
  id: string,
  options: GlobalOptions & { force?: boolean },
): Promise<void> {
  const config = loadCommandConfig(options.config);
  if (!config.store && !existsSync(config.data_dir))
    throw new UserError('no_data', `There is no Turnmark data in ${config.data_dir}.`, 'Check data_dir and --config.');
  refuseUnderOtherVersion(config.data_dir);
  if (!options.force && process.stdin.isTTY && options.output !== 'json') {
    const { confirm } = await import('@clack/prompts');
    if ((await confirm({ message: `Delete the ${kind} ${printable(id)} for good?`, initialValue: false })) !== true)
      return;
  }
  // A running sidecar must do the deleting, because it also holds turns in memory.
  const sidecar = runningSidecar(config);
  await using store = await openStore(config);
  const service = sidecar
    ? remoteService(eraseRoutes, sidecar)
    : localService(eraseRoutes, eraseHandlers(config, store));
  const erased = await {
    trace: () => service.deleteTrace({ trace_id: id }),
    conversation: () => service.deleteConversation({ conversation_id: id }),
    user: () => service.deleteUser({ user_id: id }),
  }[kind]();
  if (options.output === 'json') return printJson(erased);
  const { records, turns, run_items: items, labels } = erased;
  if (records + turns + items + labels === 0)
    print(`Nothing of this ${kind} is stored${config.store ? ' in the store or in this data folder' : ''}.`);
  else print(`Deleted ${records} telemetry record(s), ${turns} turn(s), ${items} run item(s) and ${labels} label(s).`);
  if (kind === 'trace')
    print(
      'Later turns of the same conversation may repeat its text; `turnmark delete conversation ID` removes those too.',
    );
  if (config.kafka)
    print("Kafka keeps its records until the topics' retention ends, but Turnmark will neither score nor export them.");
  else if (config.store)
    print('The other sidecars remove it from their own logs within seconds, or at their next start.');
  print('Exported copies and dataset files are not touched.');
}
