import { onTestFinished } from 'vitest';
import { createClient } from '../../src/index.ts';
import { startJudge, type JudgeOptions } from '../support/judge.ts';
import { until } from '../support/server.ts';
import { startSidecar, type SidecarOptions } from '../support/sidecar.ts';

export const LEAK = [{ evaluator: 'builtin.pii_leak' }];
export const RELEVANCE = [{ evaluator: 'builtin.relevance' }];

export async function judgeForTest(options?: JudgeOptions) {
  const judge = await startJudge(options);
  onTestFinished(() => judge.close());
  return judge;
}

/** A sidecar with no default eval, and a client of it. */
export async function startWithClient({ config, ...options }: SidecarOptions = {}) {
  const sidecar = await startSidecar({ ...options, config: { evals: [], ...config, receivers: { grpc: false } } });
  const client = createClient({ endpoint: sidecar.urls.admin, token: config?.admin?.token });
  const idle = async (name: string) => {
    await until(async () => !(await client.getSchedule({ name })).state.is_running);
    return (await client.getSchedule({ name })).state;
  };
  return {
    ...sidecar,
    client,
    idle,
    run: (name: string) => client.runSchedule({ name }).then(() => idle(name)),
    /** For each stored turn, its results as `eval/result`. */
    resultNames: async (turns: number) =>
      (await sidecar.scoredTurns(turns)).map(({ results }) =>
        results.map(({ evalName, criterion }) => `${evalName}/${criterion.name}`),
      ),
  };
}
