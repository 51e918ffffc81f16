import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { loadExternalEvaluator } from '../../src/evaluate/external/load.ts';
import { turnFromRow } from '../../src/model/row.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { chatSpans } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';

async function load(files: Record<string, unknown>, declaration: Record<string, unknown>) {
  const directory = tempDir(files);
  const evaluator = await loadExternalEvaluator({ name: 'mine', directory, ...declaration });
  onTestFinished(() => evaluator.close());
  const score = (response: string, more = {}): Promise<any> =>
    evaluator.score(turnFromRow({ response, ...more }), { bonus: 0.25 }, evaluator.scale.threshold);
  return { evaluator, score, directory };
}

const loadModule = (body: string, declaration = {}) =>
  load(
    { 'mine.mjs': `export default { async evaluate(item, parameters) { ${body} } };` },
    { module: 'mine.mjs', ...declaration },
  );

/** A container may have no init to reap an orphan, which then stays listed as a zombie. */
const isRunning = (pid: number) => {
  try {
    return process.kill(pid, 0) && !(existsSync('/proc') && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')));
  } catch {
    return false;
  }
};

describe('a module', () => {
  test("the manual's TypeScript example runs through the CLI, where Turnmark is not installed", async () => {
    const cwd = tempDir({
      'package.json': { type: 'commonjs' },
      'brevity.ts': readFileSync(new URL('../../docs/examples/brevity.ts', import.meta.url)),
      'turnmark.yaml': {
        evaluators: [{ name: 'brevity', module: 'brevity.ts' }],
        evals: [{ name: 'e', evaluators: [{ evaluator: 'brevity', initialization_parameters: { max_words: 2 } }] }],
      },
      'rows.csv': 'response,human.brevity\nShort answer,pass\nA much longer answer,fail\n',
    });
    const { json, code } = await runCli(['calibrate', 'rows.csv', '-o', 'json'], { cwd });
    expect(json().evaluators).toMatchObject([{ true_passes: 1, true_failures: 1, threshold: 1 }]);
    expect(code).toBe(0);
  });

  test('gets the turn and its parameters, and may print, skip or answer badly', async () => {
    const { score } = await loadModule(`process.stdout.write('noise');
      const answers = { sum: { score: item.weight + parameters.bonus, details: { n: item.messages.length } }, no: false, skip: { skip: 'Not mine.' }, big: 7, nan: NaN };
      return answers[item.response];`);
    expect(await score('sum', { weight: 0.5, query: 'Q' })).toMatchObject({
      score: 0.75,
      passed: true,
      details: { n: 2 },
    });
    expect(await score('no')).toMatchObject({ score: 0, passed: false });
    expect(await score('skip')).toEqual({ status: 'skipped', reason: 'not_applicable', detail: 'Not mine.' });
    for (const bad of ['big', 'nan', 'nothing'])
      expect(await score(bad)).toMatchObject({ status: 'errored', cause: 'evaluator_failed' });
  });

  test('a throw, an exit, a hang, a spin or a flood costs only its own result', async () => {
    const { score } = await loadModule(
      `if (item.response === 'throw') throw new Error('boom');
       if (item.response === 'exit') process.exit(3);
       if (item.response === 'hang') await new Promise(() => {});
       if (item.response === 'spin') for (;;);
       if (item.response === 'flood') console.log('x'.repeat(2 ** 23));
       return 1;`,
      { timeout: 2000, concurrency: 2 },
    );
    const outcomes = await Promise.all(
      ['hang', 'spin', 'ok', 'throw', 'ok', 'exit', 'ok', 'flood', 'ok'].map((response) => score(response)),
    );
    const [timeout, failed] = ['evaluator_timeout', 'evaluator_failed'];
    expect(outcomes.map(({ cause, score: value }) => cause ?? value)).toEqual([
      timeout,
      timeout,
      1,
      failed,
      1,
      failed,
      1,
      failed,
      1,
    ]);
    expect(outcomes[3].detail).toBe('mine failed: Error: boom (line 1)');
  });

  test("a crash that one turn leaves behind is not the next turn's", async () => {
    const { score } = await loadModule(`if (globalThis.used) process.exit(1); globalThis.used = true; return 1;`);
    expect([await score('a'), await score('b')]).toMatchObject([{ score: 1 }, { score: 1 }]);
  });

  test('an error never quotes the turn', async () => {
    const { score } = await loadModule('JSON.parse(item.response);');
    const { detail } = await score('Zelda owes 4410');
    expect(detail).toContain('SyntaxError');
    expect(detail).not.toMatch(/Zelda|owes|4410/);
  });

  test('editing it changes its version, and closing it ends its process', async () => {
    const [first, second] = [
      await loadModule('return { score: 1, details: { pid: process.pid } };'),
      await loadModule('return 0;'),
    ];
    expect(first.evaluator.version).not.toBe(second.evaluator.version);
    const { pid } = (await first.score('a')).details;
    await first.evaluator.close();
    await expect.poll(() => isRunning(pid), { timeout: 30_000 }).toBe(false);
    expect((await first.score('a')).status).toBe('errored');
  });

  test.each([
    [{}, 'There is no file'],
    [{ 'mine.js': 'export default {' }, 'SyntaxError'],
    [{ 'mine.js': 'export const a = 1;' }, 'defineEvaluator'],
    [{ 'mine.js': 'module.exports = { scale: { min: 2 }, evaluate() {} };' }, '`min` must be below `max`'],
  ])('is refused at load: %j', (files, problem) => expect(load(files, { module: 'mine.js' })).rejects.toThrow(problem));
});

test('a sidecar scores other turns while a module spins, and leaves no process behind when killed', async () => {
  const dir = tempDir({
    'spin.mjs': `import { writeFileSync } from 'node:fs';
      export default { evaluate({ response }) { if (response === 'spin') { writeFileSync('pid', String(process.pid)); for (;;); } return 1; } };`,
  });
  const config = {
    evaluators: [{ name: 'mine', module: 'spin.mjs', timeout: '10m' }],
    evals: [{ name: 'live', evaluators: [{ evaluator: 'mine' }] }],
  };
  const sidecar = await startSidecar({ dir, config });
  const spinner = () => (existsSync(join(dir, 'pid')) ? Number(readFileSync(join(dir, 'pid'), 'utf8')) : 0);
  await sidecar.sendSpans(chatSpans({ response: 'spin' }));
  await until(() => spinner() > 0);
  await sidecar.sendSpans(chatSpans({ response: 'fine' }));
  await expect
    .poll(
      () =>
        sidecar
          .turns()
          .map(({ results }) => results[0]?.outcome.status)
          .toSorted(),
      { timeout: 60_000 },
    )
    .toEqual(['pending', 'scored']);
  await sidecar.stop('SIGKILL');
  await expect.poll(() => isRunning(spinner()), { timeout: 60_000 }).toBe(false);
});

describe('a command', () => {
  const program = `require('readline').createInterface(process.stdin).on('line', (line) => {
    const { id, item } = JSON.parse(line);
    if (item.response === 'die') throw new RangeError('out of cheese');
    require('fs').writeFileSync('ran-here', '');
    console.log(JSON.stringify({ id: id - 1, score: 0 }) + '\\r\\n' + JSON.stringify({ id, score: item.response.length }));
  });`;

  test('runs in the folder of its declaration, on the declared scale', async () => {
    const scale = { min: 0, max: 10, direction: 'decrease', threshold: 3 };
    const { score, directory } = await load(
      { 'length.cjs': program },
      { command: [process.execPath, 'length.cjs'], scale },
    );
    expect([await score('日本語'), await score('four')]).toMatchObject([
      { score: 3, passed: true },
      { score: 4, passed: false },
    ]);
    expect(readFileSync(join(directory, 'ran-here'), 'utf8')).toBe('');
    expect((await score('die')).detail).toContain('exit code 1 before it answered: RangeError: out of cheese');
  });

  test('is refused at load where its program is missing', () =>
    expect(load({}, { command: ['no-such-program'] })).rejects.toThrow('no-such-program'));
});
