import { expect, onTestFinished, test } from 'vitest';
import { spawnCli, tempDir } from '../support/cli.ts';
import { until } from '../support/server.ts';

test("the demo's everyday traffic leads to a finding", async () => {
  const anyPort = { listen: '127.0.0.1:0' };
  const cwd = tempDir({ 'turnmark.yaml': { admin: anyPort, receivers: { http: anyPort, grpc: false } } });
  const { child, output, exited } = spawnCli(['demo'], { cwd });
  onTestFinished(() => void child.kill('SIGKILL'));
  await until(() => output.stdout.includes('The agent plays on'), 110_000);
  expect(output.stdout).toMatch(/Finding: (claims_supported|tool_error) fails .* where .*(1\.5\.0|refund|booking)/);
  child.kill('SIGINT');
  expect(await exited).toBe(0);
});
