import { setTimeout as sleep } from 'node:timers/promises';
import { longRun, type RUN_FORMATS } from '../../test/support/long-run.ts';
import { startTurnmark } from './targets.ts';
import { FIVE_CHECKS } from './turns.ts';

export const LONG_AGENTS = { runs: 50, calls: 200, historyBytes: 500_000 };
const PATIENCE_MS = 90_000;

/** The filter passes only a turn that has its question, its answer and every call with its result. */
const WHOLE_RUNS = {
  name: 'whole',
  source: {
    type: 'traces',
    filter: `query.startsWith("Find why") && response.endsWith("misspelt.") && size(tool_calls) == ${LONG_AGENTS.calls - 1}
      && tool_calls.all(call, size(call.result) > 2000)`,
  },
  evaluators: [
    ...FIVE_CHECKS[0]!.evaluators,
    { evaluator: 'builtin.tool_error' },
    { evaluator: 'builtin.claims_supported' },
  ],
};

/** Runs agents side by side, a call at a time, under the default limits. Counts the runs that were scored whole. */
export async function longAgents(format: (typeof RUN_FORMATS)[number]) {
  await using target = await startTurnmark({ evals: [WHOLE_RUNS] });
  const runs = Array.from({ length: LONG_AGENTS.runs }, () => longRun({ format, ...LONG_AGENTS }));
  let sentBytes = 0;
  const sendNext = async (run: (typeof runs)[number]): Promise<boolean> => {
    const { value } = run.next();
    if (!value) return false;
    const request = { method: 'POST', headers: { 'content-type': 'application/x-protobuf' }, body: value.bytes };
    const response = await fetch(`${target.http}/v1/${value.signal}`, request as RequestInit);
    if (!response.ok) throw new Error(`The sidecar answered ${response.status}: ${await response.text()}`);
    await response.arrayBuffer();
    sentBytes += value.bytes.length;
    return true;
  };
  while ((await Promise.all(runs.map(sendNext))).includes(true));

  const scoredRuns = async (): Promise<number> => {
    const metrics = await (await fetch(`${target.admin}/metrics`)).text();
    return Number(/^turnmark_scores_total\S*response_finished\S* (\d+)/m.exec(metrics)?.[1] ?? 0);
  };
  const deadline = Date.now() + PATIENCE_MS;
  while ((await scoredRuns()) < LONG_AGENTS.runs && Date.now() < deadline) await sleep(250);
  return { scored: await scoredRuns(), peakMb: target.memoryMb('peak'), cpuSeconds: target.cpuSeconds(), sentBytes };
}
