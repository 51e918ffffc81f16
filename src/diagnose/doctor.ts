import { once } from 'node:events';
import { accessSync, constants, existsSync, statfsSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname } from 'node:path';
import { cannotListen, formatAddress, readTls } from '../net/listen.ts';
import { loadConfig, type Config } from '../config/load.ts';
import type { Listener } from '../config/sections/listeners.ts';
import { judgeKeyOf, judgesByKey } from '../config/sections/judge.ts';
import { createEvaluators, type Evaluators } from '../evaluate/evaluators.ts';
import { runSelfTest } from '../evaluate/self-test.ts';
import { probeExporter } from '../export/exporter.ts';
import { messageOf, UserError } from '../model/errors.ts';
import { compileSelector } from '../sample/selector.ts';
import { runningAdminUrl } from '../data-folder/lock.ts';
import { hasLog, openLogDatabase } from '../log/sqlite/table.ts';
import { checkStore } from './store.ts';

export interface Finding {
  check: string;
  status: 'ok' | 'warning' | 'failed';
  message: string;
  fix?: string | undefined;
}

type Check = () => Promise<string | Omit<Finding, 'check'>> | string | Omit<Finding, 'check'>;

async function run(check: string, work: Check): Promise<Finding> {
  try {
    const found = await work();
    return typeof found === 'string' ? { check, status: 'ok', message: found } : { check, ...found };
  } catch (error) {
    return {
      check,
      status: 'failed',
      message: messageOf(error),
      fix: error instanceof UserError ? error.suggestion : undefined,
    };
  }
}

async function checkPort(key: string, { listen, tls }: Omit<Listener, 'token'>, isRunning: boolean): Promise<string> {
  if (tls) readTls(key, tls);
  if (isRunning) return `${formatAddress(listen)} belongs to the running sidecar.`;
  const server = createServer();
  await once(server.listen(listen.port, listen.host), 'listening').catch((error) => {
    throw cannotListen(key, listen, error);
  });
  await once(server.close(), 'close');
  return `${formatAddress(listen)} is free.`;
}

function checkDisk({ data_dir: dataDir, retention, backlog, kafka }: Config): ReturnType<Check> {
  let folder = dataDir;
  while (!existsSync(folder)) folder = dirname(folder);
  try {
    accessSync(folder, constants.W_OK | constants.X_OK);
  } catch {
    throw new UserError(
      'data_unusable',
      `${folder} is not a folder that this user can write to.`,
      'Set data_dir, or mount a writable volume there.',
    );
  }
  if (hasLog(dataDir)) openLogDatabase(dataDir, true).close();
  const { bavail, bsize } = statfsSync(folder);
  const needed = retention.max_size + (kafka ? 0 : backlog.max_size);
  const gib = (bytes: number): string => `${(bytes / 2 ** 30).toFixed(1)} GiB`;
  const message = `${dataDir} has ${gib(bavail * bsize)} free; ${kafka ? 'retention takes' : 'retention and a full backlog take'} ${gib(needed)}.`;
  if (bavail * bsize >= needed) return message;
  return {
    status: 'warning',
    message,
    fix: 'Give it a larger volume, or lower retention.max_size and backlog.max_size.',
  };
}

/** Adds the judge models that the evals name to `models`. */
/** A model to test, on the entry of `judges` with this name, or else on `judge`. */
type JudgeModel = { judge: string | undefined; model: string };

async function checkEvals(config: Config, evaluators: Evaluators, models: JudgeModel[]): Promise<string> {
  // A dataset's columns are checked when a run starts.
  const onTraces = config.evals.filter(
    ({ dataset, source }) => dataset === undefined && (source?.type ?? 'traces') === 'traces',
  );
  for (const definition of onTraces) {
    compileSelector(definition);
    const { criteria } = await evaluators.compile(definition, { declarations: config.evaluators });
    for (const { initialization_parameters: parameters } of criteria.some(({ judgeModel }) => judgeModel)
      ? definition.evaluators
      : []) {
      const model = parameters.model ?? parameters.deployment_name;
      if (typeof model === 'string') models.push({ judge: definition.judge, model });
    }
  }
  return `${onTraces.length} eval(s) on traces are valid.`;
}

async function checkJudge(evaluators: Evaluators, tested: JudgeModel): Promise<Omit<Finding, 'check'>> {
  const key = judgeKeyOf(tested.judge);
  const { verdict, summary } = await runSelfTest(evaluators, tested);
  if (verdict === 'fit') return { status: 'ok', message: summary };
  const fix =
    verdict === 'unfit'
      ? `Choose a stronger ${key}.model. \`turnmark calibrate --self-test\` shows each answer.`
      : `Check ${key}.base_url, ${key}.model and the key or Entra role.`;
  return { status: 'failed', message: summary, fix };
}

/** Gives each finding as it is made, since an exporter or the judge can take a while. */
export async function* diagnose(configFile: string | undefined): AsyncGenerator<Finding> {
  let config: Config | undefined;
  yield await run('config', () => {
    config = loadConfig(configFile);
    return config.file ? `${config.file} is valid.` : 'There is no turnmark.yaml, so the defaults apply.';
  });
  if (config) yield* diagnoseLoaded(config);
}

async function* diagnoseLoaded(config: Config): AsyncGenerator<Finding> {
  await using evaluators = createEvaluators(config);
  const models = [undefined, ...Object.keys(config.judges)].flatMap((judge): JudgeModel[] => {
    const { model } = judgesByKey(config).get(judgeKeyOf(judge))!;
    return model === undefined ? [] : [{ judge, model }];
  });
  yield await run('evals', () => checkEvals(config, evaluators, models));
  yield await run('disk', () => checkDisk(config));
  if (config.kafka?.role !== 'receiver') yield await run('store', () => checkStore(config));
  if (config.kafka) yield await run('kafka', async () => (await import('../log/kafka/cluster.ts')).probeKafka(config));

  const isRunning = runningAdminUrl(config.data_dir) !== undefined;
  const { receivers, admin, health } = config;
  for (const [key, listener] of Object.entries({
    'receivers.http': receivers.http,
    'receivers.grpc': receivers.grpc,
    admin,
    health,
  })) {
    if (listener) yield await run(key, () => checkPort(key, listener, isRunning));
  }
  if (config.kafka?.role === 'receiver') return;
  for (const exporter of config.exporters) {
    yield await run(`exporters.${exporter.name}`, () =>
      probeExporter(exporter).then(() => 'A test request was accepted.'),
    );
  }
  if (config.exporters.length === 0)
    yield { check: 'exporters', status: 'ok', message: 'There are none, so results stay in the data folder.' };
  for (const tested of new Map(models.map((each) => [JSON.stringify(each), each])).values()) {
    yield await run(judgeKeyOf(tested.judge), () => checkJudge(evaluators, tested));
  }
  if (models.length === 0)
    yield { check: 'judge', status: 'ok', message: 'There is none, so only checks that need no model run.' };
}
