#!/usr/bin/env node
if (Number.parseInt(process.versions.node, 10) < 24) {
  process.stderr.write(`Turnmark needs Node 24 or later, and this is ${process.version}. See https://nodejs.org.\n`);
  process.exit(1);
}

// On a large machine, Node's young generation grows 130 MB larger than a sidecar needs. The option that limits it works
// only at start-up, so `serve` replaces its own process to add it. That is skipped on Windows, which cannot do it, and
// under a supervisor, whose IPC channel would be cut.
const YOUNG_LIMIT = '--max-semi-space-size';
// Most of a sidecar's garbage is request buffers, which small and frequent collections free cheaply. Node refuses an
// option that its V8 does not know, so these are given only to the version on which they were measured.
const TUNING = process.versions.node.startsWith('24.')
  ? [
      '--no-parallel-scavenge',
      '--no-concurrent-array-buffer-sweeping',
      // A class with no instance between two batches would lose its optimised code at each full collection.
      '--retain-maps-for-n-gc=1000',
      // So would a function that is not called between two bursts.
      '--no-flush-bytecode',
      // Optimising the HTTP parser behind `fetch` takes 15 MB, which is never given back.
      '--no-wasm-tier-up',
      '--no-wasm-dynamic-tiering',
      // V8 would put all spans straight into the old generation once it has seen some wait for their turn.
      '--no-allocation-site-pretenuring',
      // On a large machine, V8 would let each thread's heap grow to four times what it holds.
      '--heap-growing-percent=60',
      // Each of V8's background threads keeps memory of its own, and one keeps up with a sidecar.
      '--v8-pool-size=1',
    ]
  : [];
const isLimited = `${process.execArgv.join()} ${process.env.NODE_OPTIONS}`.includes(YOUNG_LIMIT);
if (process.argv.includes('serve') && !isLimited && process.platform !== 'win32' && !process.channel)
  process.execve!(
    process.execPath,
    [process.execPath, `${YOUNG_LIMIT}=8`, '--expose-gc', ...TUNING, ...process.execArgv, ...process.argv.slice(1)],
    process.env,
  );

const { enableCompileCache } = await import('node:module');
enableCompileCache();
const { main } = await import('./program.ts');
await main(process.argv);
