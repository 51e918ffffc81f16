#!/usr/bin/env node
if (Number.parseInt(process.versions.node, 10) < 24) {
  process.stderr.write(`Turnmark needs Node 24 or later, and this is ${process.version}. See https://nodejs.org.\n`);
  process.exit(1);
}

// On a large machine Node lets new objects take 130 MB more than a sidecar has use for. The option that limits this can
// only be given at the start, so `serve` starts again with it, as the same process. Windows cannot do that, and it
// would cut a supervisor's IPC channel.
const YOUNG_LIMIT = '--max-semi-space-size';
const isLimited = `${process.execArgv.join()} ${process.env.NODE_OPTIONS}`.includes(YOUNG_LIMIT);
if (process.argv.includes('serve') && !isLimited && process.platform !== 'win32' && !process.channel)
  process.execve!(
    process.execPath,
    [process.execPath, `${YOUNG_LIMIT}=16`, ...process.execArgv, ...process.argv.slice(1)],
    process.env,
  );

const { enableCompileCache } = await import('node:module');
enableCompileCache();
const { main } = await import('./program.ts');
await main(process.argv);
