// Pulls the real embedding model from the hub, and the entailment model from a folder that the export script makes.
import { join, resolve } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { failuresOf, scoreByCommand } from '../checks/command.ts';
import { runCli } from '../support/cli.ts';
import { chatSpans } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';
import { installed, run } from './agents/environments.ts';
import { DEFAULT_MODELS } from '../../src/local-models/pull.ts';

const context =
  'The Aurora kettle holds 1.7 litres. It has a warranty of 12 months. Returns are free for 30 days after delivery.';
let env: Record<string, string>;

beforeAll(async () => {
  const { repository } = DEFAULT_MODELS.entailment;
  const exported = installed('entailment-onnx', repository, (dir) => {
    const python = join(
      installed('onnx-export', 'pytorch-cpu', (prefix) => {
        run('micromamba', [
          'create',
          '-qy',
          '-p',
          prefix,
          '-c',
          'conda-forge',
          'python=3.11',
          'pytorch-cpu',
          'libblas=*=*openblas',
          'pip',
        ]);
        run(join(prefix, 'bin/python'), ['-m', 'pip', 'install', '--quiet', 'transformers<5', 'onnx', 'onnxruntime']);
      }),
      'bin/python',
    );
    run(python, ['scripts/models/export_onnx.py', repository, dir]);
  });
  env = { TURNMARK_MODELS_DIR: resolve('.tools/local-models') };
  // A pull needs this machine's settings for npm and for certificates.
  const pull = (...args: string[]) =>
    runCli(['models', 'pull', ...args, '-o', 'json'], { env: { ...(process.env as object), ...env } });
  expect((await pull('embedding')).json().items).toMatchObject([{ revision: DEFAULT_MODELS.embedding.revision }]);
  expect((await pull('entailment', '--from', exported)).code).toBe(0);
  expect((await pull('embedding', '--from', exported)).json().error.message).toContain('not an embedding model');
});

test('the entailment model sees contradictions and paraphrases that words do not', async () => {
  const answers = [
    'The kettle comes with a lifetime warranty.',
    'Returns are not free.',
    'You have thirty days to send it back, at no charge.',
    'It has a warranty of 12 months.',
  ];
  const rows = answers.map((response) => ({ context, response }));
  const failed = async (options: object) =>
    failuresOf(await scoreByCommand(rows, ['builtin.claims_supported'], options)).map(({ length }) => length);
  expect(await failed({})).toEqual([0, 0, 1, 0]);
  expect(await failed({ env })).toEqual([1, 1, 0, 0]);
});

test('cosine compares meanings, to the end of a long text', async () => {
  const parameters = { input: '{{item.response}}', reference: '{{item.ground_truth}}', evaluation_metric: 'cosine' };
  const long = 'The ferry leaves the harbour at seven. '.repeat(40);
  const rows = [
    { response: 'Your parcel arrives tomorrow.', ground_truth: 'The package will be delivered the next day.' },
    { response: 'Your parcel arrives tomorrow.', ground_truth: 'Penguins live in Antarctica.' },
    { response: long + 'Penguins live in Antarctica. '.repeat(50), ground_truth: long },
  ];
  const scored = await scoreByCommand(
    rows,
    [{ evaluator: 'builtin.text_similarity', initialization_parameters: parameters }],
    { env },
  );
  const [alike, unlike, half] = scored.map((row: any) => row.text_similarity.score);
  expect([alike > 0.5, unlike < 0.2, half < 0.9]).toEqual([true, true, true]);
});

test('the sidecar marks a contradiction, and samples and weights what exceeds its share of CPU', async () => {
  const sidecar = await startSidecar({
    env,
    config: {
      models: { cpu: 0.02 },
      evals: [{ name: 'live', evaluators: [{ evaluator: 'builtin.claims_supported' }] }],
    },
  });
  const response = 'The kettle comes with a lifetime warranty.';
  await sidecar.sendSpans(
    Array.from({ length: 100 }, () => chatSpans({ query: `Context: ${context}\n\nIs it covered?`, response })).flat(),
  );
  const results = (await sidecar.scoredTurns(100)).flatMap((turn) => turn.results);
  const scored = results.filter(({ outcome }) => outcome.status === 'scored');
  expect(scored[0].outcome).toMatchObject({
    passed: false,
    details: { unsupported: [{ start: 0, end: response.length, kind: 'contradiction' }] },
  });
  expect(scored.length).toBeLessThan(30);
  expect(results.filter(({ outcome }: any) => outcome.reason === 'over_budget')).toHaveLength(100 - scored.length);
  expect(scored.some(({ probability }) => probability < 1)).toBe(true);
});
