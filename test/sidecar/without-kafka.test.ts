import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { tempDir } from '../support/cli.ts';
import { chatSpans } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';

const LIST_MODULES = `import { registerHooks } from 'node:module';
registerHooks({ load: (url, context, next) => (console.error(url), next(url, context)) });`;

test('a plain sidecar loads no Kafka code', async () => {
  const hook = pathToFileURL(join(tempDir({ 'hook.mjs': LIST_MODULES }), 'hook.mjs'));
  const sidecar = await startSidecar({ env: { NODE_OPTIONS: `--import ${hook.href}` } });
  await sidecar.sendSpans(chatSpans());
  await sidecar.scoredTurns(1);
  await sidecar.stop();
  expect(sidecar.output.stderr).toContain('log/sqlite/sqlite-log.js');
  expect(sidecar.output.stderr).not.toMatch(/@platformatic|dist\/log\/kafka|dist\/sidecar\/kafka/);
});
