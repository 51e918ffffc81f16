import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { CodeFiles } from '../../src/evaluate/external/code-files.ts';
import { tempDir } from '../support/cli.ts';
import { chatSpans } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { distinctRows, runRows } from './support.ts';

const scoreIs = (score: number) => `export const SCORE = ${score};`;
/** On the second row it edits what it imports and exits, so that a new process has to start. */
const FILES = {
  'score.mjs': scoreIs(0.25),
  'edits.mjs': `
    import { readFileSync, writeFileSync } from 'node:fs';
    import { SCORE } from './score.mjs';
    export default { version: '1', evaluate({ response }) {
      if (response !== 'Answer 1.' || readFileSync('score.mjs', 'utf8').includes('0.75')) return SCORE;
      writeFileSync('score.mjs', '${scoreIs(0.75)}');
      process.exit(1);
    } };`,
  'program.mjs': `
    import { createInterface } from 'node:readline';
    import evaluator from './edits.mjs';
    for await (const line of createInterface(process.stdin)) {
      const { id, item } = JSON.parse(line);
      console.log(JSON.stringify({ id, score: evaluator.evaluate(item) }));
    }`,
};

test.each([
  ['module', { module: 'edits.mjs' }, [0.25, 0.25, 0.25]],
  [
    'command',
    { command: [process.execPath, 'program.mjs'] },
    [expect.toBeOneOf([0.25, 'eval_changed']), 'eval_changed', 'eval_changed'],
  ],
])("a %s's import that is edited during a run never scores under the old fingerprint", async (_kind, way, expected) => {
  const options = { dir: tempDir(FILES), config: { evaluators: [{ name: 'own', concurrency: 1, ...way }] } };
  const before = await runRows(distinctRows(3), [{ evaluator: 'own' }], options);
  const after = await runRows(distinctRows(3), [{ evaluator: 'own' }], options);
  expect(before.results.map(({ own }) => own.code ?? own.score)).toEqual(expected);
  expect(after.results.map(({ own }) => own.score)).toEqual([0.75, 0.75, 0.75]);
  const [old, edited] = [before, after].map(({ run }) => run.per_testing_criteria_results[0].fingerprint);
  expect(edited).not.toBe(old);
});

test('a sidecar takes up an edited import, under a new fingerprint', async () => {
  const dir = tempDir(FILES);
  const evals = [{ name: 'live', evaluators: [{ evaluator: 'own' }] }];
  const sidecar = await startSidecar({ dir, config: { evaluators: [{ name: 'own', module: 'edits.mjs' }], evals } });
  let sent = 0;
  const scoreAnother = async () => {
    await sidecar.sendSpans(chatSpans());
    return (await sidecar.scoredTurns(++sent)).flatMap(({ results }) => results) as any[];
  };
  await scoreAnother();
  writeFileSync(join(dir, 'score.mjs'), scoreIs(0.75));
  await until(() => sidecar.output.stderr.includes('Reloaded the config'));
  const [old, edited] = await scoreAnother();
  expect([old.outcome.score, edited.outcome.score]).toEqual([0.25, 0.75]);
  expect(edited.criterion.fingerprint).not.toBe(old.criterion.fingerprint);
});

test.each([
  [
    ['python3', 'evals/main.py', 'calls.log'],
    'evals/main.py evals/words.py evals/rules/__init__.py evals/rules/tone.py evals/rules/base.py',
  ],
  [['python3', '-m', 'evals.words'], 'evals/words.py'],
  [['sh', 'run.sh'], 'run.sh lib.sh'],
  [['node', 'main.cjs'], 'main.cjs list.json node_modules/left/package.json'],
])('the code behind %j is found', (command, expected) => {
  const directory = tempDir({
    'evals/main.py': 'import json, words as w\n\ndef score():\n    from rules import (\n  tone,\n)\n',
    'evals/words.py': '',
    'evals/unused.py': '',
    'evals/rules/__init__.py': '',
    'evals/rules/tone.py': 'from .base import Rule',
    'evals/rules/base.py': 'from . import tone',
    'calls.log': '',
    'run.sh': '. ./lib.sh',
    'lib.sh': '',
    'main.cjs': "require('./list'); require('left'); require('fs');",
    'list.json': '[]',
    'node_modules/left/package.json': { name: 'left', version: '1.0.0' },
  });
  const { paths } = new CodeFiles({ name: 'own', command, directory });
  expect(paths.map((path) => relative(directory, path)).join(' ')).toBe(expected);
});
