import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { CommandTarget } from '../../../config/sections/targets.ts';
import { tryParseJson } from '../../../model/json.ts';
import { MAX_REPLY_BYTES, replyFrom, TargetError, type Ask } from './reply.ts';

interface Failure {
  code?: string | number | null;
  killed?: boolean;
  signal?: string;
  stderr?: string;
}

function describe({ code, killed, signal }: Failure, timeout: number): string {
  if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') return 'The command printed more than 16 MiB.';
  if (typeof code === 'string') return `The command could not be started (${code}).`;
  if (killed) return `The command gave no answer within ${timeout / 1000} s.`;
  return `The command ended with ${signal ?? `exit code ${code}`}.`;
}

/** One process for each row. The row travels on stdin and there is no shell, so its text is never a command. */
export function askCommand({ command: [program, ...args], timeout }: CommandTarget, cwd: string): Ask {
  return async (_request, row, signal) => {
    const options = { cwd, timeout, signal, killSignal: 'SIGKILL', maxBuffer: MAX_REPLY_BYTES } as const;
    const running = promisify(execFile)(program!, args, options);
    // A program is free to leave its input unread.
    running.child.stdin?.on('error', () => {}).end(`${JSON.stringify(row)}\n`);
    const { stdout } = await running.catch((failure: Failure) => {
      throw new TargetError(describe(failure, timeout), failure.stderr);
    });
    return replyFrom(tryParseJson(stdout), stdout.replace(/\r?\n$/, ''));
  };
}
