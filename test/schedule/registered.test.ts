import { expect, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { chatSpans } from '../support/otlp.ts';
import { startWithClient } from './harness.ts';

test('a schedule scores live turns with a registered evaluator, at the version that it was created with', async () => {
  const sidecar = await startWithClient();
  const publish = (expression: string) =>
    sidecar.client.publishEvaluator({ name: 'brief', definition: { type: 'assert', expression } });
  await publish('size(response) < 5');
  const created = await runCli(['schedule', 'create', 'live', '--evaluator', 'brief,pii_leak'], { cwd: sidecar.dir });
  expect(created).toMatchObject({ code: 0, stderr: '' });
  await publish('size(response) < 500');
  await sidecar.stop();
  const again = await startWithClient({ dir: sidecar.dir });
  await again.sendSpans(chatSpans({ response: 'Six packets a season.' }));
  const [{ results }] = await again.scoredTurns(1);
  expect(results.find(({ criterion }) => criterion.name === 'brief')).toMatchObject({ outcome: { passed: false } });
});
