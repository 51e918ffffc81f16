import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Socket } from 'node:net';
import { isObject, tryParseJson, type JsonObject } from '../../model/json.ts';

export interface Program {
  command: string[];
  directory: string;
  /** Variables that are set unless Turnmark's own environment has them. */
  defaults?: Record<string, string>;
}

/** `problem` completes a sentence that starts with the evaluator's name. */
export type Exchange =
  | { reply: JsonObject }
  | { failure: 'timeout' | 'exit' | 'protocol'; problem: string; stderr: string };

const MAX_OUTPUT = 4 * 2 ** 20;
const KEPT_STDERR = 2000;

const running = new Set<LineProcess>();
process.on('exit', () => running.forEach((child) => child.kill()));

/** A child process that answers one JSON line at a time. After any failure it is dead. */
export class LineProcess {
  readonly #child: ChildProcessWithoutNullStreams;
  #settle: ((exchange: Exchange) => void) | undefined;
  #isReply: (line: JsonObject) => boolean = () => false;
  #id = 0;
  #partialLine = '';
  #stderr = '';
  #outputLength = 0;

  constructor({ command: [program, ...args], directory, defaults }: Program) {
    this.#child = spawn(program!, args, {
      cwd: directory,
      env: { ...defaults, ...process.env, PYTHONUNBUFFERED: '1', PYTHONUTF8: '1' },
      // A group of its own, so that a launcher such as `uv run` is killed together with what it started.
      detached: process.platform !== 'win32',
    });
    running.add(this);
    const { stdin, stdout, stderr } = this.#child;
    stdout.setEncoding('utf8').on('data', (text: string) => this.#count(text) && this.#read(text));
    stderr.setEncoding('utf8').on('data', (text: string) => {
      if (this.#count(text)) this.#stderr = (this.#stderr + text).slice(-KEPT_STDERR);
    });
    // A broken pipe means an exit, which `close` reports.
    stdin.on('error', () => {});
    this.#child.on('error', (error) => this.#fail('exit', `could not be started (${error.message})`));
    this.#child.on('close', (code, signal) => {
      this.#read('\n');
      this.#fail('exit', `ended with ${signal ?? `exit code ${code}`} before it answered`);
    });
    // An idle child must not keep Turnmark from exiting. A request's timer does that while it runs.
    for (const handle of [this.#child, stdin, stdout, stderr]) (handle as Socket).unref();
  }

  get isAlive(): boolean {
    return running.has(this);
  }

  /** The reply is the line that repeats the request's id. */
  ask(request: JsonObject, timeoutMs: number): Promise<Exchange> {
    const id = ++this.#id;
    return this.send({ id, ...request }, timeoutMs, (reply) => reply.id === id);
  }

  async send(request: JsonObject, timeoutMs: number, isReply: (line: JsonObject) => boolean): Promise<Exchange> {
    if (!this.isAlive) return { failure: 'exit', problem: 'ended after an earlier answer', stderr: this.#stderr };
    const line = `${JSON.stringify(request)}\n`;
    this.#isReply = isReply;
    const { promise, resolve } = Promise.withResolvers<Exchange>();
    this.#settle = resolve;
    this.#outputLength = 0;
    const timer = setTimeout(() => this.#fail('timeout', `did not answer within ${timeoutMs / 1000} s`), timeoutMs);
    this.#child.stdin.write(line);
    return promise.finally(() => clearTimeout(timer));
  }

  /** Ends its input, and kills it if it has not exited within `graceMs`. */
  async end(graceMs: number): Promise<void> {
    if (!this.isAlive) return;
    const { promise, resolve } = Promise.withResolvers<Exchange>();
    this.#settle = resolve;
    this.#isReply = () => false;
    const timer = setTimeout(() => this.kill(), graceMs);
    this.#child.stdin.end();
    await promise;
    clearTimeout(timer);
  }

  kill(): void {
    this.#fail('protocol', 'was stopped');
  }

  #count(text: string): boolean {
    this.#outputLength += text.length;
    if (this.#outputLength > MAX_OUTPUT) this.#fail('protocol', 'printed more than 4 MiB for one turn');
    return this.isAlive;
  }

  /** Lines other than the awaited reply, such as a forgotten `print`, are passed over. */
  #read(text: string): void {
    const lines = text.split('\n');
    lines[0] = this.#partialLine + lines[0];
    this.#partialLine = lines.pop()!;
    for (const line of lines) {
      const reply = line.trimStart().startsWith('{') ? tryParseJson(line.trim()) : undefined;
      if (isObject(reply) && this.#isReply(reply)) this.#settle?.({ reply });
    }
  }

  #fail(failure: 'timeout' | 'exit' | 'protocol', problem: string): void {
    this.#settle?.({ failure, problem, stderr: this.#stderr });
    if (!running.delete(this) || this.#child.pid === undefined) return;
    try {
      process.kill(-this.#child.pid, 'SIGKILL');
    } catch {
      this.#child.kill('SIGKILL');
    }
  }
}
