import PQueue from 'p-queue';
import { didYouMean } from '../../config/issues.ts';
import type { Config } from '../../config/load.ts';
import { isContinuous, type EvalDefinition } from '../../config/sections/eval.ts';
import { UserError } from '../../model/errors.ts';
import { logger } from '../../telemetry/logger.ts';
import { planEval } from './check.ts';
import type { ScheduleStore, Shelf } from './store.ts';
import type { Planned } from './windows.ts';

/** An eval as the sidecar knows it. It has one of `live`, `planned` and `problem`. */
export interface Registered<Live> {
  definition: EvalDefinition;
  origin: 'config' | 'api';
  live?: Live;
  planned?: Planned;
  /** Why an eval that the API once accepted does not fit the present config. */
  problem?: string;
}

export interface RegistryOptions<Live> {
  store: ScheduleStore;
  compileLive(definition: EvalDefinition, config: Config): Promise<Live>;
  /** Given the enabled evals after each change. */
  onChange(enabled: Registered<Live>[]): void;
}

/** The evals of the config and of the API, under one set of names. A change is checked whole before any of it applies. */
export class Registry<Live> {
  readonly #use: RegistryOptions<Live>;
  readonly #stored: Shelf<EvalDefinition>;
  readonly #disabled: Shelf<true>;
  readonly #changes = new PQueue({ concurrency: 1 });
  #entries = new Map<string, Registered<Live>>();
  #config: Config | undefined;

  constructor(options: RegistryOptions<Live>) {
    this.#use = options;
    this.#stored = options.store.shelf('definition');
    this.#disabled = options.store.shelf('disabled');
  }

  all(): Registered<Live>[] {
    return [...this.#entries.values()];
  }

  get(name: string): Registered<Live> {
    const found = this.#entries.get(name);
    if (found) return found;
    throw new UserError('not_found', `There is no schedule "${name}".${didYouMean(name, [...this.#entries.keys()])}`);
  }

  isEnabled(name: string): boolean {
    return !this.#disabled.all.has(name);
  }

  /** Throws for a bad eval of `config`, and then changes nothing. `onAccepted` runs just before the change applies. */
  load(config: Config, onAccepted?: () => void): Promise<void> {
    return this.#changes.add(async () => {
      const entries = new Map<string, Registered<Live>>();
      for (const definition of config.evals) {
        entries.set(definition.name, await this.#prepare(definition, 'config', config));
      }
      for (const [name, definition] of this.#stored.all) {
        if (entries.has(name)) {
          logger.warn({ schedule: name }, 'The config has an eval of this name, which replaces the one from the API');
          continue;
        }
        const entry = await this.#prepare(definition, 'api', config).catch((error: unknown): Registered<Live> => {
          if (!(error instanceof UserError)) throw error;
          logger.error(
            { schedule: name, problem: error.message },
            'A schedule does not fit this config, and cannot run',
          );
          return { definition, origin: 'api', problem: error.message };
        });
        entries.set(name, entry);
      }
      onAccepted?.();
      [this.#config, this.#entries] = [config, entries];
      this.#announce();
    });
  }

  /** Without `isEnabled`, a replaced schedule stays as it was, so that a deployment does not undo a kill switch. */
  put(definition: EvalDefinition, isEnabled: boolean | undefined): Promise<void> {
    const { name } = definition;
    return this.#changes.add(async () => {
      this.#refuseConfigured(name);
      const entry = await this.#prepare(definition, 'api', this.#config!);
      this.#setFlag(name, isEnabled ?? (!this.#entries.has(name) || this.isEnabled(name)));
      this.#stored.set(name, definition);
      this.#entries.set(name, entry);
      this.#announce();
    });
  }

  delete(name: string): Promise<void> {
    return this.#changes.add(async () => {
      this.get(name);
      this.#refuseConfigured(name);
      this.#stored.delete(name);
      this.#disabled.delete(name);
      this.#entries.delete(name);
      this.#announce();
    });
  }

  setEnabled(name: string, isEnabled: boolean): void {
    this.get(name);
    this.#setFlag(name, isEnabled);
    this.#announce();
  }

  #setFlag(name: string, isEnabled: boolean): void {
    if (isEnabled) this.#disabled.delete(name);
    else this.#disabled.set(name, true);
  }

  #refuseConfigured(name: string): void {
    if (this.#entries.get(name)?.origin !== 'config') return;
    throw new UserError(
      'conflict',
      `"${name}" comes from the config.`,
      'Edit the file, or disable it and use another name.',
    );
  }

  async #prepare(
    definition: EvalDefinition,
    origin: Registered<Live>['origin'],
    config: Config,
  ): Promise<Registered<Live>> {
    return isContinuous(definition)
      ? { definition, origin, live: await this.#use.compileLive(definition, config) }
      : { definition, origin, planned: await planEval(definition, config) };
  }

  #announce(): void {
    this.#use.onChange(this.all().filter(({ definition }) => this.isEnabled(definition.name)));
  }
}
