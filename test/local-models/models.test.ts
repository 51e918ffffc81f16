// What needs no runtime. test/interop/local-models.test.ts runs the real models.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CpuShare } from '../../src/local-models/cpu-share.ts';
import { scoreByCommand } from '../checks/command.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { seededRandom } from '../support/random.ts';
import { startServer } from '../support/server.ts';

const COMMIT = 'c0'.repeat(20);
const SETTINGS = ['config.json', 'tokenizer.json', 'tokenizer_config.json'];
const installed = {
  'embedding/manifest.json': { task: 'embedding', source: 'a/b', revision: COMMIT, sha256: 'ab', bytes: 1 },
};

test.each([
  ['a/absent', /answered 404/],
  ['a/torch', /has no ONNX weights/],
  ['a/damaged', /does not match its checksum/],
  ['a/cut', /could not be copied/],
])('a pull of %s says why it failed, and leaves the installed model alone', async (repository, message) => {
  const paths: string[] = [];
  const hub = await startServer((request, _body, response) => {
    paths.push(request.url!);
    const weights = {
      rfilename: repository === 'a/torch' ? 'model.safetensors' : 'onnx/model.onnx',
      lfs: { sha256: '00' },
    };
    if (repository === 'a/absent') response.writeHead(404).end();
    else if (request.url!.startsWith('/api/'))
      response.end(
        JSON.stringify({ sha: COMMIT, siblings: [...SETTINGS.map((rfilename) => ({ rfilename })), weights] }),
      );
    else if (repository === 'a/cut')
      response.writeHead(200, { 'content-length': 99 }).write('{', () => response.destroy());
    else response.end('{}');
  });
  onTestFinished(() => hub.close());
  const dir = tempDir(installed);
  const env = { HF_ENDPOINT: hub.url, TURNMARK_MODELS_DIR: dir };
  const { code, stderr } = await runCli(['models', 'pull', 'embedding', '--repo', repository, '--revision', 'v2'], {
    env,
  });
  expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
  expect(paths[0]).toBe(`/api/models/${repository}/revision/v2?blobs=true`);
  expect(paths.slice(1).filter((path) => !path.startsWith(`/${repository}/resolve/${COMMIT}/`))).toEqual([]);
  expect(readdirSync(dir, { recursive: true })).toHaveLength(2);
});

test('a pull of both models goes on after one fails, and names each cause', async () => {
  const hub = await startServer((request, _body, response) =>
    response.writeHead(request.url!.includes('MiniLM') ? 503 : 404).end(),
  );
  onTestFinished(() => hub.close());
  const dir = tempDir(installed);
  const { code, stderr } = await runCli(['models', 'pull'], {
    env: { HF_ENDPOINT: hub.url, TURNMARK_MODELS_DIR: dir },
  });
  expect(code).toBe(1);
  expect(stderr).toMatch(/embedding model was not pulled: .* 503 .*entailment model was not pulled: .* 404 /);
  expect(readdirSync(dir, { recursive: true })).toHaveLength(2);
});

test('list shows what is installed, and the runtime goes with the last model', async () => {
  const env = { TURNMARK_MODELS_DIR: tempDir({ ...installed, 'runtime/package.json': {} }) };
  expect((await runCli(['models', 'list'], { env })).stdout).toMatch(
    /entailment +not installed[^]*embedding +a\/b +c0c0c0c0c0c0/,
  );
  expect((await runCli(['models', 'remove', 'embedding'], { env })).code).toBe(0);
  expect(existsSync(join(env.TURNMARK_MODELS_DIR, 'runtime'))).toBe(false);
  expect((await runCli(['models', 'remove', 'embedding'], { env })).stderr).toContain(
    'No embedding model is installed',
  );
});

test('a model that cannot run gives an error, never a score by other means', async () => {
  const parameters = { input: '{{item.response}}', reference: '{{item.query}}', evaluation_metric: 'cosine' };
  const cosine = { evaluator: 'builtin.text_similarity', initialization_parameters: parameters };
  const [row] = await scoreByCommand([{ response: 'Hello' }], [cosine], {
    env: { TURNMARK_MODELS_DIR: tempDir(installed) },
  });
  expect(row.text_similarity.status).toBe('errored');
  expect(JSON.stringify(row)).toContain('turnmark models pull embedding');
});

test.each([2, 50, 2000])('at %d turns a second, models keep to their share and the weights add up', (rate) => {
  const [share, random, seconds, costMs] = [new CpuShare(0.25), seededRandom(rate), 600, 40];
  let [usedMs, weights] = [0, 0];
  for (let turn = 0; turn < rate * seconds; turn++) {
    const chance = share.chance((1000 * turn) / rate);
    if (random() >= chance) continue;
    share.observe(costMs);
    usedMs += costMs;
    weights += 1 / chance;
  }
  // The credit that it starts with is another 0.008 over this time, and the draws add about as much.
  expect(Math.abs(usedMs / (1000 * seconds) - Math.min(0.25, (rate * costMs) / 1000))).toBeLessThan(0.02);
  expect(weights / (rate * seconds)).toBeCloseTo(1, 1);
});
