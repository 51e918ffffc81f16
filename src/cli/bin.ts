#!/usr/bin/env node
if (Number.parseInt(process.versions.node, 10) < 24) {
  process.stderr.write(`Turnmark needs Node 24 or later, and this is ${process.version}. See https://nodejs.org.\n`);
  process.exit(1);
}

const { enableCompileCache } = await import('node:module');
enableCompileCache();
const { main } = await import('./program.ts');
await main(process.argv);
