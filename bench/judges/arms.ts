import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { evalSchema } from '../../src/config/sections/eval.ts';
import { judgeSchema } from '../../src/config/sections/judge.ts';
import type { JsonObject } from '../../src/model/json.ts';
import { turnFromRow } from '../../src/model/row.ts';

/** Null where the judge's answer was unusable. */
export type Scores = Record<string, number | null>;

export interface Arm {
  score(row: JsonObject): Promise<Scores>;
  close(): Promise<void>;
}

interface Setting {
  baseUrl: string;
  model: string;
  metrics: string[];
  python: string;
}

async function turnmarkArm({ baseUrl, model, metrics }: Setting, separateCalls: boolean): Promise<Arm> {
  const { createEvaluators } = await import('../../src/evaluate/evaluators.ts');
  const evaluators = createEvaluators({ judge: judgeSchema.parse({ base_url: baseUrl, model, timeout: '5min' }) });
  const definition = evalSchema.parse({
    name: 'comparison',
    separate_calls: separateCalls,
    evaluators: metrics.map((metric) => ({ evaluator: `builtin.${metric}` })),
  });
  const scorer = await evaluators.compile(definition, { declarations: [] });
  return {
    async score({ query, response, context }) {
      const turn = turnFromRow({ query, response, context });
      const { verdicts, waiting } = scorer.start(turn);
      const all = [...verdicts, ...(await scorer.finish(turn, waiting))];
      return Object.fromEntries(
        all.map(({ criterion, outcome }) => [criterion.name, outcome.status === 'scored' ? outcome.score : null]),
      );
    },
    close: () => evaluators.close(),
  };
}

async function foundryArm({ baseUrl, model, metrics, python }: Setting): Promise<Arm> {
  // An empty environment holds no key, endpoint or telemetry setting for the SDK to find.
  const child = spawn(python, [`${import.meta.dirname}/foundry_judges.py`, baseUrl, model, ...metrics], {
    env: { OTEL_SDK_DISABLED: 'true' },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    async score(row) {
      child.stdin.write(`${JSON.stringify(row)}\n`);
      return JSON.parse((await lines.next()).value);
    },
    close: async () => void child.stdin.end(),
  };
}

export const ARMS: Record<string, (setting: Setting) => Promise<Arm>> = {
  shared: (setting) => turnmarkArm(setting, false),
  separate: (setting) => turnmarkArm(setting, true),
  foundry: foundryArm,
};
