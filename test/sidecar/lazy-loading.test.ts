import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { tempDir } from '../support/cli.ts';
import { LIST_MODULES } from '../support/loaded-modules.ts';
import { chatSpans } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';

test('a plain sidecar loads no code for Kafka, runs, judges or metrics', async () => {
  const hook = pathToFileURL(join(tempDir({ 'hook.mjs': LIST_MODULES }), 'hook.mjs'));
  const sidecar = await startSidecar({ env: { NODE_OPTIONS: `--import ${hook.href}` } });
  await sidecar.sendSpans(chatSpans());
  await sidecar.scoredTurns(1);
  await sidecar.stop();
  expect(sidecar.output.stderr).toContain('src/log/sqlite/sqlite-log.ts');
  expect(sidecar.output.stderr).toContain('src/evaluate/checks/');
  expect(sidecar.output.stderr).toContain('src/jobs/schedules/scheduler.ts');
  expect(sidecar.output.stderr).not.toMatch(/@platformatic|src\/log\/kafka|src\/sidecar\/kafka/);
  expect(sidecar.output.stderr).not.toMatch(/croner|runs\/(execute|plan)|jobs\/(job|runner)|scheduled-run/);
  expect(sidecar.output.stderr).not.toMatch(/node_modules\/(openai|re2js)\/|evaluate\/(judge\/|metrics\/index)/);
});
