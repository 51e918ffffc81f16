import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { loadConfig, type Config } from '../../config/load.ts';
import { CodeFiles } from '../../evaluate/external/code-files.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import { isObject } from '../../model/json.ts';
import { counter } from '../../telemetry/metrics.ts';
import { logger } from '../../telemetry/logger.ts';
import type { Registry } from './registry.ts';
import { watchFiles } from './watch.ts';

const reloads = counter('config_reloads', 'Reloads of the config, by whether they were applied or refused.', [
  'outcome',
]);

/** `running` with those settings of `edited` that need no restart. */
function withReloadable(running: Config, edited: Config): Config {
  const { evals, evals_file, default_eval, defaultEval, evaluators, results, history } = edited;
  return { ...running, evals, evals_file, default_eval, defaultEval, evaluators, results, history };
}

function changedKeys(before: unknown, after: unknown, path: string[] = []): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  if (!isObject(before) || !isObject(after) || path.length === 2) return [path.join('.')];
  return Object.keys({ ...before, ...after }).flatMap((key) => changedKeys(before[key], after[key], [...path, key]));
}

function filesOf({ file, evals_file, evaluators }: Config): string[] {
  const bodies = evaluators.flatMap((declaration) => {
    const { directory, source, module, command } = declaration;
    const named = [source, module].flatMap((path) => (path === undefined ? [] : [resolve(directory, path)]));
    return (module ?? command) ? [...named, ...new CodeFiles(declaration).paths] : named;
  });
  return [file, evals_file, ...bodies].filter((path) => path !== undefined);
}

/** Applies edits of the config's files, and SIGHUP, to `registry` and to `config` in place. Gives the function that stops it. */
export function reloadOnChange(config: Config, registry: Registry<unknown>): () => void {
  let watched = filesOf(config);

  async function reload(): Promise<void> {
    try {
      // A save that emptied the file would otherwise read as "no evals", which switches the default judges on.
      if (readFileSync(config.file!, 'utf8').trim() === '')
        throw new UserError('invalid_config', `${config.file} is empty.`);
      const edited = loadConfig(config.file);
      // Watch the edited config's files even if the edit is refused, because the fix may be in a file that it added.
      watched = filesOf(edited);
      const next = withReloadable(config, edited);
      // Warn about keys that need a restart first, because the edit may be refused for lack of one, such as a judge.
      const keys = changedKeys(next, edited);
      if (keys.length > 0) logger.warn({ keys }, `A restart is needed to apply ${keys.join(', ')}`);
      await registry.load(next, () => Object.assign(config, next));
      reloads.inc({ outcome: 'applied' });
      logger.info({ evals: next.evals.map(({ name }) => name) }, 'Reloaded the config');
    } catch (error) {
      reloads.inc({ outcome: 'refused' });
      logger.error({ problem: messageOf(error) }, 'The edited config is invalid, so the old one stays');
    }
  }

  const onSignal = (): void => (config.file ? void reload() : logger.info('There is no config file to reload'));
  process.on('SIGHUP', onSignal);
  const stopWatching = config.file ? watchFiles(() => watched, performance.timeOrigin, reload) : undefined;
  return () => {
    stopWatching?.();
    process.off('SIGHUP', onSignal).on('SIGHUP', () => {});
  };
}
