import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createDataDir } from '../../src/data-folder/database.ts';
import { lockDataDir, publishAdminUrl, runningAdminUrl } from '../../src/data-folder/lock.ts';
import { runCli, tempDir } from '../support/cli.ts';

test('git ignores a data folder that `eval init --path` was the first to write to', async () => {
  const cwd = tempDir();
  const { code } = await runCli(['eval', 'init', '--target', 'bot', '--source', 'traces', '--path', 'checks'], { cwd });
  expect([code, readFileSync(join(cwd, '.turnmark/.gitignore'), 'utf8')]).toEqual([0, '*\n']);
});

test("git ignores an empty folder that the user made, but not one with the user's files", () => {
  const folders = [tempDir(), tempDir({ 'notes.txt': 'mine' })];
  for (const folder of folders) createDataDir(folder);
  expect(folders.map((folder) => existsSync(join(folder, '.gitignore')))).toEqual([true, false]);
});

test("a sidecar that is starting is not looked for at a killed one's address", () => {
  const dir = tempDir();
  publishAdminUrl(dir, 'http://127.0.0.1:1');
  expect(runningAdminUrl(dir)).toBeUndefined();
  {
    using _lock = lockDataDir(dir);
    expect(runningAdminUrl(dir)).toBeUndefined();
    publishAdminUrl(dir, 'http://0.0.0.0:2');
    expect(runningAdminUrl(dir)).toBe('http://127.0.0.1:2');
  }
  expect(runningAdminUrl(dir)).toBeUndefined();
});
