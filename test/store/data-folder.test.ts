import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, test } from 'vitest';
import { createDataDir } from '../../src/data-folder/database.ts';
import { lockDataDir, publishAdminUrl, runningAdminUrl } from '../../src/data-folder/lock.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { releasedFolder } from './released-folder.ts';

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

test('no command upgrades a folder under a running 0.1.0', async () => {
  const cwd = releasedFolder();
  const dataDir = join(cwd, '.turnmark');
  {
    using _lock = lockDataDir(dataDir);
    writeFileSync(join(dataDir, 'admin-address'), 'http://127.0.0.1:1');
    const databases = () => readdirSync(dataDir).filter((name) => name.endsWith('.db'));
    const before = databases();
    for (const command of ['report', 'eval run list', 'labels export', 'delete user ann', 'schedule list']) {
      const { stderr } = await runCli(command.split(' '), { cwd });
      if (command === 'report') expect(stderr).toContain('Another version of Turnmark is running');
    }
    expect((await runCli(['doctor'], { cwd })).stdout).toMatch(/warn +sidecar: Another version of Turnmark is running/);
    expect(databases()).toEqual(before);
    using results = new DatabaseSync(join(dataDir, 'results.db'));
    expect(results.prepare('PRAGMA user_version').get()).toEqual({ user_version: 1 });
  }
  expect((await runCli(['report'], { cwd })).code).toBe(0);
});
