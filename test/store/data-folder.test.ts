import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createDataDir } from '../../src/store/database.ts';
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
