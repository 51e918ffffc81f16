import PQueue from 'p-queue';
import type { JsonObject } from '../../model/json.ts';
import { LineProcess, type Exchange, type Program } from './line-process.ts';

const SPARE_LIFETIME_MS = 60_000;

/** A process has one turn at a time, so killing one that hangs loses no other turn's result. */
export class ProcessPool {
  readonly #program: Program;
  readonly #queue: PQueue;
  readonly #warmUp: ((child: LineProcess) => Promise<Exchange>) | undefined;
  readonly #children = new Set<LineProcess>();
  readonly #idle: { child: LineProcess; since: number }[] = [];
  #isClosed = false;

  /** `warmUp` is a new process's first exchange, which keeps its start out of a turn's time limit. */
  constructor(program: Program, size: number, warmUp?: (child: LineProcess) => Promise<Exchange>) {
    this.#program = program;
    this.#queue = new PQueue({ concurrency: size });
    this.#warmUp = warmUp;
  }

  ask(request: JsonObject, timeoutMs: number): Promise<Exchange> {
    return this.#queue.add(async () => {
      const used = this.#takeIdle();
      const exchange = used && (await this.#use(used, request, timeoutMs));
      // A reused process may have died because of an earlier turn, so try once more in a new one.
      if (exchange && !('failure' in exchange && exchange.failure === 'exit')) return exchange;
      if (this.#isClosed) return { failure: 'protocol', problem: 'was stopped', stderr: '' };
      const child = new LineProcess(this.#program);
      this.#children.add(child);
      const greeting = await this.#warmUp?.(child);
      if (!greeting || child.isAlive) return this.#use(child, request, timeoutMs);
      this.#children.delete(child);
      return greeting;
    });
  }

  releaseIdle(): void {
    for (const { child } of this.#idle) child.kill();
  }

  close(): void {
    this.#isClosed = true;
    for (const child of this.#children) child.kill();
  }

  async #use(child: LineProcess, request: JsonObject, timeoutMs: number): Promise<Exchange> {
    const exchange = await child.ask(request, timeoutMs);
    if (child.isAlive) this.#idle.push({ child, since: Date.now() });
    else this.#children.delete(child);
    return exchange;
  }

  /** Takes the most recently used process, so that the extra ones from a burst stay idle and are ended. */
  #takeIdle(): LineProcess | undefined {
    while (this.#idle.length > 1 && Date.now() - this.#idle[0]!.since > SPARE_LIFETIME_MS) {
      const { child } = this.#idle.shift()!;
      child.kill();
      this.#children.delete(child);
    }
    for (let entry = this.#idle.pop(); entry; entry = this.#idle.pop()) {
      if (entry.child.isAlive) return entry.child;
      this.#children.delete(entry.child);
    }
    return undefined;
  }
}
