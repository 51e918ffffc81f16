import { fork } from 'node:child_process';
import { extname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createBirpc, type BirpcReturn } from 'birpc';
import type { ModelsConfig } from '../config/sections/models.ts';
import { messageOf, UserError } from '../model/errors.ts';
import type { Executor } from '../model/scorer.ts';
import { CpuShare } from './cpu-share.ts';
import type { Entailment, Host, Timed } from './host.ts';
import { installedModel, type InstalledModel, type Task } from './installed.ts';

const IDLE_MS = 5 * 60_000;
const TIMEOUT_MS = 120_000;
const BACKGROUND_BATCH = 16;

interface HostProcess {
  remote: BirpcReturn<Host>;
  /** Sets whether the child process keeps this process from exiting. */
  hold(isHeld: boolean): void;
  stop(): void;
}

function startHost(dir: string, runtimeDir: string, onEnd: () => void): HostProcess {
  const child = fork(new URL(`host${extname(import.meta.url)}`, import.meta.url), [dir, runtimeDir], {
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    execArgv: [],
    // The child gets none of this process's variables or keys. ONNX Runtime reports usage to Microsoft unless told not
    // to.
    env: { ORT_DISABLE_TELEMETRY: '1' },
  });
  const remote = createBirpc<Host>(
    {},
    { post: (data) => child.send(data), on: (listener) => child.on('message', listener), timeout: TIMEOUT_MS },
  );
  const end = (): void => {
    onEnd();
    remote.$close(new Error('Its process ended, perhaps for lack of memory.'));
    child.kill('SIGKILL');
  };
  child.on('exit', end).on('error', end);
  return {
    remote,
    hold(isHeld) {
      for (const handle of [child, child.channel]) handle?.[isHeld ? 'ref' : 'unref']();
    },
    stop: end,
  };
}

/** The models that `turnmark models pull` has installed. Their process starts at the first call, and ends when idle. */
export class LocalModels implements Disposable {
  /** Where evaluators that use a model wait for it. */
  readonly executor: Executor & { chance(): number };
  /** The CPU time that `embed` and `entail` have taken. */
  cpuMs = 0;
  readonly #config: ModelsConfig;
  readonly #runtimeDir: string;
  readonly #share: CpuShare;
  #host: HostProcess | undefined;
  #calls = 0;
  #idle: NodeJS.Timeout | undefined;

  /** `runtimeDir` differs from `config.dir` only while a pull tries a model that is not yet in place. */
  constructor(config: ModelsConfig, runtimeDir: string = config.dir) {
    this.#config = config;
    this.#runtimeDir = runtimeDir;
    this.#share = new CpuShare(config.cpu);
    this.executor = { name: 'model', concurrency: 1, chance: () => this.#share.chance(performance.now()) };
  }

  /** Undefined where no model was pulled for the task. */
  installed(task: Task): InstalledModel | undefined {
    return installedModel(this.#config.dir, task);
  }

  /** Vectors of length 1, so that a dot product is a cosine. A text is read up to its 256th token. */
  async embed(model: InstalledModel, texts: string[]): Promise<Timed<Float32Array[]>> {
    const result = await this.#call(model, (host) => host.embed(model, texts));
    return this.#counted(result);
  }

  /** Like `embed`, for many texts that nobody is waiting for. It pauses so as to use half of `models.cpu`. */
  async embedInBackground(model: InstalledModel, texts: string[], signal?: AbortSignal): Promise<Float32Array[]> {
    const vectors: Float32Array[] = [];
    for (let start = 0; start < texts.length; start += BACKGROUND_BATCH) {
      const batch = texts.slice(start, start + BACKGROUND_BATCH);
      const { value, cpuMs } = await this.#call(model, (host) => host.embed(model, batch));
      vectors.push(...value);
      this.#share.charge(cpuMs, performance.now());
      await sleep(cpuMs / (this.#config.cpu / 2) - cpuMs, undefined, { signal });
    }
    return vectors;
  }

  async entail(model: InstalledModel, pairs: [premise: string, claim: string][]): Promise<Timed<Entailment[]>> {
    const result = await this.#call(model, (host) => host.entail(model, pairs));
    return this.#counted(result);
  }

  close(): void {
    clearTimeout(this.#idle);
    this.#host?.stop();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  #counted<Value>(result: Timed<Value>): Timed<Value> {
    this.cpuMs += result.cpuMs;
    this.#share.observe(result.cpuMs);
    return result;
  }

  async #call<Value>({ task }: InstalledModel, call: (host: BirpcReturn<Host>) => Promise<Value>): Promise<Value> {
    const host: HostProcess = (this.#host ??= startHost(this.#config.dir, this.#runtimeDir, () => {
      if (this.#host === host) this.#host = undefined;
    }));
    clearTimeout(this.#idle);
    this.#calls++;
    host.hold(true);
    try {
      return await call(host.remote);
    } catch (error) {
      const cause = messageOf(error).split('\n')[0];
      throw new UserError(
        'model_failed',
        `The ${task} model could not be run. ${cause}`,
        `\`turnmark models pull ${task}\` installs it again.`,
      );
    } finally {
      if (--this.#calls === 0) {
        this.#host?.hold(false);
        this.#idle = setTimeout(() => this.close(), IDLE_MS).unref();
      }
    }
  }
}
