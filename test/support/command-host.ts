// Runs commands of the built CLI one after another, each as it would run in a process of its own: with its own folder,
// variables and exit code, until the event loop is empty. See command-hosts.ts.
import { enableCompileCache } from 'node:module';

export interface Command {
  args: string[];
  cwd: string;
  env: Record<string, string>;
  /** Written to both streams after the command's own output, and followed by the exit code and a line break. */
  endMarker: string;
}

enableCompileCache();
const { main } = await import('../../dist/cli/program.js');

process.on('message', async ({ args, cwd, env, endMarker }: Command) => {
  process.chdir(cwd);
  Object.assign(process.env, env);
  let hasReturned = false;
  process.channel!.unref();
  process.once('beforeExit', () => {
    if (!hasReturned) throw new Error('The command waits for something that cannot happen.');
    const end = `${endMarker}${process.exitCode ?? 0}\n`;
    process.exitCode = undefined;
    for (const name of Object.keys(env)) delete process.env[name];
    process.removeAllListeners('SIGINT').stdout.removeAllListeners('error');
    process.channel!.ref();
    process.stdout.write(end);
    process.stderr.write(end);
  });
  await main([process.execPath, 'turnmark', ...args]);
  hasReturned = true;
});
