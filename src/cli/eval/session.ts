import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { evalRoutes, type EvalService } from '../../api/evals.ts';
import { localService } from '../../api/local.ts';
import { remoteService } from '../../api/remote.ts';
import { loadCommandConfig, type Config } from '../../config/load.ts';
import { readTextFile } from '../../config/text-file.ts';
import { UserError } from '../../model/errors.ts';
import { executeJob } from '../../jobs/job.ts';
import { createEvalHandlers } from '../../jobs/runs/service.ts';
import { RunStore } from '../../store/runs/store.ts';
import { openStore, type Store } from '../../store/store.ts';
import { connectionTo, ownAdminUrls } from '../connection.ts';
import { print, printJson, type GlobalOptions } from '../output.ts';
import { loadProject, type Project } from './project.ts';

export interface EvalOptions extends GlobalOptions {
  path?: string;
  projectEndpoint?: string;
  prompt: boolean;
  cwd?: string;
  environment?: string;
  wait?: boolean;
  force?: boolean;
}

function enter({ cwd, environment }: EvalOptions): void {
  if (cwd !== undefined) {
    if (!existsSync(cwd)) throw new UserError('usage', `There is no folder ${cwd}.`);
    process.chdir(cwd);
  }
  if (environment === undefined) return;
  const file = join('.azure', environment, '.env');
  if (!existsSync(file))
    throw new UserError('usage', `There is no azd environment "${environment}": ${file} is missing.`);
  const variables = parseEnv(readTextFile(file));
  for (const [name, value] of Object.entries(variables)) process.env[name] ??= value;
}

function connect(endpoint: string, config: Config): EvalService {
  const connection = connectionTo(endpoint, '--project-endpoint', config);
  if (new URL(endpoint).hostname.endsWith('.services.ai.azure.com')) {
    const fix = "Leave it out to use the local data folder, or give a sidecar's admin address.";
    throw new UserError('usage', '--project-endpoint names a Foundry project, which Turnmark does not use.', fix);
  }
  return remoteService(evalRoutes, connection);
}

/** What every `eval` command works with. Files are read, and the store is opened, only when they are first needed. */
export class Session<Options = object> implements AsyncDisposable {
  readonly options: EvalOptions & Options;
  readonly config: Config;
  /** The runs and jobs that this process is carrying out itself. */
  readonly working = new Map<string, Promise<void>>();
  #project: Project | undefined;
  #service: EvalService | undefined;
  readonly #store: Store;

  private constructor(options: EvalOptions & Options, config: Config, store: Store) {
    this.options = options;
    this.config = config;
    this.#store = store;
  }

  static async open<Options>(options: EvalOptions & Options): Promise<Session<Options>> {
    enter(options);
    // The evals file may not exist yet, because `init` and `generate` create it.
    const config = loadCommandConfig(options.config, { evalsFileMayBeMissing: true });
    return new Session(options, config, await openStore(config));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled(this.working.values());
    await this.#store[Symbol.asyncDispose]();
  }

  get project(): Project {
    return (this.#project ??= loadProject(this.config, this.options.path));
  }

  get service(): EvalService {
    const { projectEndpoint } = this.options;
    return (this.#service ??= projectEndpoint === undefined ? this.#local() : connect(projectEndpoint, this.config));
  }

  get isJson(): boolean {
    return this.options.output === 'json';
  }

  get canPrompt(): boolean {
    return this.options.prompt && !this.isJson && process.stdin.isTTY && process.stdout.isTTY;
  }

  /** The run's page on the dashboard. */
  linkTo(runId: string): string {
    return `${(this.options.projectEndpoint ?? ownAdminUrls(this.config)[0]!).replace(/\/+$/, '')}/#/runs/${runId}`;
  }

  report(value: unknown, text: () => string): void {
    if (this.isJson) printJson(value);
    else print(text());
  }

  async confirmDeletion(what: string): Promise<void> {
    if (this.options.force) return;
    if (!this.canPrompt) throw new UserError('usage', `Deleting ${what} cannot be undone. Add --force to go ahead.`);
    const { confirm } = await import('@clack/prompts');
    const answer = await confirm({ message: `Delete ${what}?`, initialValue: false });
    if (answer !== true) throw new UserError('canceled', 'Nothing was deleted.');
  }

  #local(): EvalService {
    const { evals, evaluators } = this.project;
    // Work that is waited for stays in this process, so that ending the command ends the spending.
    const launch = this.options.wait ? (config: Config, id: string): void => this.#carryOut(config, id) : undefined;
    return localService(evalRoutes, createEvalHandlers({ ...this.config, evals, evaluators }, this.#store, launch));
  }

  #carryOut(config: Config, id: string): void {
    const interruption = new AbortController();
    const interrupt = (): void => interruption.abort();
    process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
    // The summary gives each cause of error once, and a log line would break up the progress bar.
    const work = import('../../telemetry/logger.ts').then(({ logger }) => {
      if (!this.options.debug) logger.level = 'error';
      return executeJob(config, new RunStore(this.#store), id, interruption.signal);
    });
    this.working.set(
      id,
      work.finally(() => process.off('SIGINT', interrupt).off('SIGTERM', interrupt)),
    );
  }
}
