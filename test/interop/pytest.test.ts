import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { judgeForTest } from '../runs/support.ts';
import { tempDir } from '../support/cli.ts';
import { startSidecar } from '../support/sidecar.ts';
import { pythonEnvironment } from './agents/environments.ts';

test("the manual's pytest example passes a good agent, and fails a bad one with the reason", async () => {
  const python = join(pythonEnvironment('pytest', join(import.meta.dirname, 'pytest.txt')), 'bin/python');
  const judge = await judgeForTest();
  const token = 'admin-token';
  const { urls } = await startSidecar({ config: { judge: judge.config, admin: { listen: '127.0.0.1:0', token } } });
  const pytest = (reply: string, documents: string[]) => {
    const cwd = tempDir({
      'test_agent.py': readFileSync('docs/examples/test_agent.py'),
      'agent.py': `def answer(question):\n    return ${JSON.stringify([reply, documents])}\n`,
    });
    const env = { TURNMARK_URL: urls.admin, TURNMARK_ADMIN_TOKEN: token };
    return new Promise((resolve) =>
      execFile(python, ['-m', 'pytest', '-q'], { cwd, env }, (error, stdout) => resolve([error?.code ?? 0, stdout])),
    );
  };
  const rules = ['Members may borrow 6 packets a season.'];
  expect(await pytest('You may borrow 6 packets.', rules)).toEqual([0, expect.stringContaining('1 passed')]);
  expect(await pytest('You may borrow 40 packets.', rules)).toEqual([
    1,
    expect.stringMatching(/claims_supported failed.*40/),
  ]);
  expect(await pytest('You may borrow 6 packets.', [])).toEqual([
    1,
    expect.stringMatching(/claims_supported (skipped|failed)/),
  ]);
});
