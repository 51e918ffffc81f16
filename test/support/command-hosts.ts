// Starting Node and loading the CLI takes ten times as long as most commands do. So `npm test` keeps a few processes
// that have loaded it, and gives each one command at a time.
import { fork, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import type { Command } from './command-host.ts';

const STREAMS = ['stdout', 'stderr'] as const;

function startHost() {
  const host = fork(new URL('command-host.ts', import.meta.url), {
    env: { PATH: process.env.PATH },
    execArgv: [],
    silent: true,
  });
  host.stdin!.end();
  for (const name of STREAMS) host[name]!.setEncoding('utf8');
  return host;
}

export class CommandHosts {
  readonly #idle: ChildProcess[] = [];

  async run(args: string[], cwd: string, env: Record<string, string>) {
    const host = this.#idle.pop() ?? startHost();
    const endMarker = randomUUID();
    const output = { stdout: '', stderr: '' };
    const ended = Promise.withResolvers<number | null>();
    const codeIn = (text: string) => text.slice(-50).match(`${endMarker}(\\d+)\n$`)?.[1];
    for (const name of STREAMS) {
      host[name]!.on('data', (text) => {
        output[name] += text;
        if (codeIn(output.stdout) && codeIn(output.stderr)) ended.resolve(Number(codeIn(output.stdout)));
      });
    }
    // A command may also end the process, or crash it.
    host.on('close', ended.resolve).send({ args, cwd, env, endMarker } satisfies Command);
    const code = await ended.promise;
    host.off('close', ended.resolve);
    for (const name of STREAMS) {
      host[name]!.removeAllListeners('data');
      output[name] = output[name].split(endMarker)[0]!;
    }
    // The logger remembers its level and its warnings, which must not reach the next command.
    if (args.includes('--debug') || output.stderr.includes('"level":')) host.kill();
    else if (host.connected) this.#idle.push(host);
    return { code, ...output };
  }
}
