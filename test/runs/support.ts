import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { evalRoutes } from '../../src/api/evals.ts';
import { localService } from '../../src/api/local.ts';
import { loadConfig } from '../../src/config/load.ts';
import { createEvalHandlers } from '../../src/jobs/runs/service.ts';
import { executeJob } from '../../src/jobs/job.ts';
import { RunStore } from '../../src/store/runs/store.ts';
import type { Store } from '../../src/store/store.ts';
import { runCli, tempDir } from '../support/cli.ts';
import { startJudge, type JudgeOptions } from '../support/judge.ts';
import { startServer } from '../support/server.ts';
import { openTestStore } from '../support/stores.ts';

export const jsonl = (rows: object[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
export const numbered = <Row>(count: number, row: (index: number) => Row) =>
  Array.from({ length: count }, (_, index) => row(index));
export const uses = (...names: string[]) => names.map((name) => ({ evaluator: `builtin.${name}` }));

/** Runs `turnmark eval` in `cwd`. A string is split at its spaces. */
export const evalIn =
  (cwd: string, env?: Record<string, string>) =>
  (words: string, ...more: string[]) =>
    runCli(['eval', ...words.split(' '), ...more], { cwd, env });

export async function judgeForTest(options?: JudgeOptions) {
  const judge = await startJudge(options);
  onTestFinished(() => judge.close());
  return judge;
}

/** A JSON server. `answer` gives a body, or `[status, body, headers]`. */
export async function agentForTest(answer: (body: any, url: string) => any) {
  const requests: { url: string; headers: any; body: any }[] = [];
  const server = await startServer(async ({ url = '', headers }, bytes, response) => {
    const body = bytes.length > 0 ? JSON.parse(bytes.toString()) : undefined;
    requests.push({ url, headers, body });
    const reply = await answer(body, url);
    const [status, value, more] = Array.isArray(reply) ? reply : [200, reply];
    response.writeHead(status, { 'content-type': 'application/json', ...more }).end(JSON.stringify(value));
  });
  onTestFinished(() => server.close());
  return { ...server, requests };
}

export const chatReply = (content: string | null, more = {}) => ({
  choices: [{ message: { role: 'assistant', content, ...more }, finish_reason: 'stop' }],
});

/** Plays a generating model that, like a real one, sometimes repeats itself. */
export function generatingModel(): JudgeOptions['reply'] {
  let written = 0;
  return ({ keys: [key], data }) => {
    if (key === 'topics')
      return { content: { topics: numbered(JSON.parse(data).topic_count, (index) => `topic ${index}`) } };
    if (key === 'dimensions') {
      const dimensions = [
        { id: 'Refund rules', description: 'Applies the refund rules.', weight: 5 },
        { id: 'tone', description: 'Stays calm.', weight: 4.4 },
      ];
      return { content: { dimensions } };
    }
    if (key !== 'cases') return undefined;
    const query = () => (++written % 5 === 0 ? 'WHERE is order 1' : `Where is order ${written}?`);
    return {
      content: { cases: JSON.parse(data).wanted.map(() => ({ query: query(), expected_behavior: 'Looks it up.' })) },
    };
  };
}

/** The eval operations in this process, on a new data folder. */
export async function openService(settings: object = {}, dir = tempDir({ 'turnmark.yaml': settings }), given?: Store) {
  const config = loadConfig(join(dir, 'turnmark.yaml'), {});
  const store = given ?? (await openTestStore(config));
  const launch = (_config: unknown, id: string) =>
    executeJob(config, new RunStore(store), id, new AbortController().signal);
  const service = localService(evalRoutes, createEvalHandlers(config, store, launch));
  return {
    dir,
    store,
    config,
    service,
    /** Runs an eval to its end, on `rows` where they are given. */
    run: async (definition: object, rows?: any[]) => {
      const { id } = await service.registerEval({ definition: { name: 'test', ...definition } });
      const run = await service.startRun({ eval: id, ...(rows && (await service.uploadRows({ rows }))) });
      return { ...run, items: (await service.listRunItems({ run: run.id, limit: 1000 })).items };
    },
  };
}
