import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { tempDir } from '../support/cli.ts';
import { chatSpans, encodeSpans } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';

/** Stands in for a disk that takes writes and cannot keep them, for as long as the file `broken` exists. */
const FAILING = `import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
const { fdatasync } = fs;
fs.fdatasync = (file, done) =>
  fs.existsSync(new URL('broken', import.meta.url)) ? setImmediate(done, new Error('EIO')) : fdatasync(file, done);
syncBuiltinESMExports();`;

test('a request is refused if the disk does not confirm it, and its retry is scored once', async () => {
  const folder = tempDir({ 'failing.mjs': FAILING });
  const sidecar = await startSidecar({
    env: { NODE_OPTIONS: `--import ${pathToFileURL(join(folder, 'failing.mjs')).href}` },
  });
  const [first, second] = [chatSpans(), chatSpans()];
  writeFileSync(join(folder, 'broken'), '');
  expect((await sidecar.post('traces', encodeSpans(first))).status).toBe(503);

  rmSync(join(folder, 'broken'));
  expect((await sidecar.post('traces', encodeSpans(first))).status).toBe(200);
  await sidecar.sendSpans(second);
  const scored = (await sidecar.scoredTurns(2)).map(({ traceId }) => traceId);
  expect(scored).toEqual([first[0].traceId, second[0].traceId]);
});
