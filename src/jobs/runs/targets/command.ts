import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { CommandTarget } from '../../../config/sections/targets.ts';
import { LineProcess } from '../../../evaluate/external/line-process.ts';
import { fieldOf } from '../../../evaluate/template.ts';
import { unlessAborted } from '../../../model/abort.ts';
import { isObject, tryParseJson, type JsonObject } from '../../../model/json.ts';
import { MAX_REPLY_BYTES, replyFrom, TargetError, type Ask, type Client, type Request } from './reply.ts';

/** How long a kept-alive program has to exit after its input is closed. */
const EXIT_GRACE_MS = 2000;

interface Failure {
  code?: string | number | null;
  killed?: boolean;
  signal?: string;
  stderr?: string;
}

export interface Launch {
  directory: string;
  /** Variables that are set unless Turnmark's own environment has them. */
  defaults: Record<string, string>;
}

function describe({ code, killed, signal }: Failure, timeout: number): string {
  if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') return 'The command printed more than 16 MiB.';
  if (typeof code === 'string') return `The command could not be started (${code}).`;
  if (killed) return `The command gave no answer within ${timeout / 1000} s.`;
  return `The command ended with ${signal ?? `exit code ${code}`}.`;
}

function inputOf({ turn, row, conversationId, isPlayed, traceparent }: Request, isKeptAlive: boolean): JsonObject {
  return {
    ...((isPlayed || isKeptAlive) && { conversation_id: conversationId }),
    ...row,
    ...(isPlayed && { conversation_id: conversationId, messages: fieldOf(turn, 'messages') }),
    ...(traceparent && { traceparent }),
  };
}

/** A program or its libraries may print other lines before the one that has `response`. */
function valueIn(stdout: string): unknown {
  const whole = tryParseJson(stdout);
  if (whole !== undefined) return whole;
  const text = stdout.trimEnd();
  const last = tryParseJson(text.slice(text.lastIndexOf('\n') + 1));
  return isObject(last) && 'response' in last ? last : undefined;
}

/** One process for each message. The row travels on stdin and there is no shell, so its text is never a command. */
export function askCommand({ command: [program, ...args], timeout }: CommandTarget, launch: Launch): Ask {
  return async (request, signal) => {
    const { traceparent } = request;
    const env = { ...launch.defaults, ...process.env, ...(traceparent && { TRACEPARENT: traceparent }) };
    const limits = { timeout, signal, killSignal: 'SIGKILL', maxBuffer: MAX_REPLY_BYTES } as const;
    const running = promisify(execFile)(program!, args, { cwd: launch.directory, env, ...limits });
    // A program is free to leave its input unread.
    running.child.stdin?.on('error', () => {}).end(`${JSON.stringify(inputOf(request, false))}\n`);
    const { stdout } = await running.catch((failure: Failure) => {
      throw new TargetError(describe(failure, timeout), failure.stderr);
    });
    return replyFrom(valueIn(stdout), stdout.replace(/\r?\n$/, ''));
  };
}

/**
 * Processes that answer a line at a time. A conversation has one to itself from start to end, so the program may keep
 * its history in memory. A message is never sent twice, since the agent may have acted on it.
 */
export function keepCommandAlive({ command, timeout }: CommandTarget, { directory, defaults }: Launch): Client {
  const started = new Set<LineProcess>();
  const idle: LineProcess[] = [];

  function take(): LineProcess {
    for (let child; (child = idle.pop()); started.delete(child)) if (child.isAlive) return child;
    const child = new LineProcess({ command, directory, defaults });
    started.add(child);
    return child;
  }

  return {
    open() {
      const child = take();
      return {
        async ask(request, signal) {
          const answering = child.send(inputOf(request, true), timeout, (reply) => 'response' in reply);
          const exchange = await unlessAborted(answering, signal);
          if ('reply' in exchange) return replyFrom(exchange.reply, '');
          const protocol = 'With keep_alive, it must answer each line with one line of JSON that has `response`.';
          throw new TargetError(`The command ${exchange.problem}. ${protocol}`, exchange.stderr);
        },
        [Symbol.dispose]: () => void idle.push(child),
      };
    },
    async close() {
      await Promise.all(started.values().map((child) => child.end(EXIT_GRACE_MS)));
    },
  };
}
