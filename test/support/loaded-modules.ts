import { spawnSync } from 'node:child_process';
import { expect } from 'vitest';

/** Code that prints each file as Node loads it, and in a built file, the name of each module that was bundled into it. */
export const LIST_MODULES = String.raw`(await import('node:module')).registerHooks({
  load(url, context, next) {
    const loaded = next(url, context);
    console.error([url, ...(String(loaded.source).match(/^\/\/.*(src|node_modules)\/.*/gm) ?? [])].join('\n'));
    return loaded;
  },
});`;

export function modulesLoadedBy(code: string, cwd = '.') {
  const options = { cwd, env: {}, encoding: 'utf8', maxBuffer: Infinity } as const;
  const { stderr, status } = spawnSync(process.execPath, ['-e', LIST_MODULES + code], options);
  expect(status, stderr).toBe(0);
  return stderr;
}
