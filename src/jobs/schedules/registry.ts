import { isDeepStrictEqual } from 'node:util';
import PQueue from 'p-queue';
import { didYouMean } from '../../config/issues.ts';
import type { Config } from '../../config/load.ts';
import { isContinuous, type EvalDefinition } from '../../config/sections/eval.ts';
import { UserError } from '../../model/errors.ts';
import { canonicalJson } from '../../model/json.ts';
import { ScheduleStore, type ScheduleSettings } from '../../store/schedules.ts';
import type { Store } from '../../store/store.ts';
import { logger } from '../../telemetry/logger.ts';
import { planEval } from './check.ts';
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
  store: Store;
  compileLive(definition: EvalDefinition, config: Config): Promise<Live>;
  /** Given the enabled evals after each change. */
  onChange(enabled: Registered<Live>[]): void;
}

/** The evals of the config and of the API, under one set of names. A change is checked whole before any of it applies. */
export class Registry<Live> {
  readonly #use: RegistryOptions<Live>;
  readonly #stored: ScheduleStore;
  readonly #changes = new PQueue({ concurrency: 1 });
  #entries = new Map<string, Registered<Live>>();
  #config: Config | undefined;
  #configured: Registered<Live>[] = [];
  /** Undefined until the store has answered. No eval is in force before, since any may have been switched off. */
  #settings: ScheduleSettings | undefined;

  constructor(options: RegistryOptions<Live>) {
    this.#use = options;
    this.#stored = new ScheduleStore(options.store);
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
    return !this.#settings?.disabled.has(name);
  }

  /** Throws for a bad eval of `config`, and then changes nothing. `onAccepted` runs just before the change applies. */
  load(config: Config, onAccepted?: () => void): Promise<void> {
    return this.#changes.add(async () => {
      const configured: Registered<Live>[] = [];
      for (const definition of config.evals) configured.push(await this.#prepare(definition, 'config', config));
      const entries = await this.#entriesOf(configured, this.#settings, config, new Map());
      onAccepted?.();
      [this.#config, this.#configured, this.#entries] = [config, configured, entries];
      this.#announce();
    });
  }

  /** Applies the changes that were made through the API, on this sidecar or another. */
  refresh(): Promise<void> {
    return this.#change(async () => {});
  }

  /** Without `isEnabled`, a replaced schedule stays as it was, so that a deployment does not undo a kill switch. */
  put(definition: EvalDefinition, isEnabled: boolean | undefined): Promise<void> {
    const { name } = definition;
    return this.#change(async () => {
      this.#refuseConfigured(name);
      await this.#prepare(definition, 'api', this.#config!);
      await this.#stored.put(definition, isEnabled ?? (this.#entries.has(name) ? undefined : true));
    });
  }

  delete(name: string): Promise<void> {
    return this.#change(async () => {
      this.get(name);
      this.#refuseConfigured(name);
      await this.#stored.delete(name);
    });
  }

  setEnabled(name: string, isEnabled: boolean): Promise<void> {
    return this.#change(async () => {
      this.get(name);
      await this.#stored.setEnabled(name, isEnabled);
    });
  }

  /** The store is the truth, so a change is written there and then read back. */
  #change(write: () => Promise<void>): Promise<void> {
    return this.#changes.add(async () => {
      await write();
      const settings = await this.#stored.settings();
      if (isDeepStrictEqual(settings, this.#settings)) return;
      this.#entries = await this.#entriesOf(this.#configured, settings, this.#config!, this.#entries);
      this.#settings = settings;
      this.#announce();
    });
  }

  /** An entry of `known` whose definition has not changed is kept, and with it the work that waits for it. */
  async #entriesOf(
    configured: Registered<Live>[],
    settings: ScheduleSettings | undefined,
    config: Config,
    known: Map<string, Registered<Live>>,
  ): Promise<Map<string, Registered<Live>>> {
    const entries = new Map(configured.map((entry) => [entry.definition.name, entry]));
    for (const [name, definition] of settings?.definitions ?? []) {
      const old = known.get(name);
      if (entries.has(name)) {
        logger.warn({ schedule: name }, 'The config has an eval of this name, which replaces the one from the API');
      } else if (old && canonicalJson(old.definition) === canonicalJson(definition)) entries.set(name, old);
      else entries.set(name, await this.#prepareStored(definition, config));
    }
    return entries;
  }

  async #prepareStored(definition: EvalDefinition, config: Config): Promise<Registered<Live>> {
    try {
      return await this.#prepare(definition, 'api', config);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      logger.error(
        { schedule: definition.name, problem: error.message },
        'A schedule does not fit this config, and cannot run',
      );
      return { definition, origin: 'api', problem: error.message };
    }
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
      : { definition, origin, planned: await planEval(definition, config, this.#use.store) };
  }

  #announce(): void {
    if (this.#settings) this.#use.onChange(this.all().filter(({ definition }) => this.isEnabled(definition.name)));
  }
}
