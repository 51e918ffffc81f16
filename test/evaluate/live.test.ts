import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { builtinEvaluators } from '../../src/evaluate/catalogue.ts';
import { startJudge } from '../support/judge.ts';
import { startSidecar } from '../support/sidecar.ts';

const CAPTURE = join(import.meta.dirname, '../fixtures/captures/vercel-ai7-genai/agent');

it('runs every judge and safety evaluator on a captured agent turn', async () => {
  const judge = await startJudge({ apiKey: 'the-key' });
  onTestFinished(() => judge.close());
  const judges = (await builtinEvaluators()).filter(({ kind }) => kind === 'judge' || kind === 'safety');
  const evaluators = judges.map(({ name }) => ({ evaluator: `builtin.${name}` }));
  const sidecar = await startSidecar({ config: { evals: [{ name: 'all', evaluators }] }, env: judge.env });
  for (const file of readdirSync(CAPTURE).filter((name) => name.endsWith('.traces.pb'))) {
    await sidecar.post('traces', readFileSync(join(CAPTURE, file)));
  }
  const [{ results }] = await sidecar.scoredTurns(1);
  const unscored = results.filter(({ outcome }) => outcome.status !== 'scored');
  expect(results).toHaveLength(judges.length);
  expect(unscored.map(({ criterion }) => criterion.name)).toEqual(
    expect.arrayContaining(['similarity', 'response_completeness']),
  );
  expect(unscored).toHaveLength(2);
  expect(judge.calls).toHaveLength(3);
  const retrieval = judge.calls.find(({ keys }) => keys.includes('retrieval'))!;
  expect(retrieval.data).toContain('<tool_result>get_tide');
  expect(retrieval.data).not.toContain('<response>');
});
