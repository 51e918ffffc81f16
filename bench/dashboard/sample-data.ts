import type { Criterion, Outcome, Result, Scale } from '../../src/model/result.ts';
import { createTurn, type Turn } from '../../src/model/turn.ts';
import { SCENES, SYSTEM_PROMPT } from '../../src/cli/demo/script.ts';
import type { TurnWrite } from '../../src/store/results/batch.ts';
import { RESULTS } from '../../src/store/results/schema.ts';
import { ResultWriter } from '../../src/store/results/writer.ts';
import { openStore, type StoreLocation } from '../../src/store/store.ts';

export interface Shape {
  results: number;
  /** How far back the turns reach. */
  spanMs: number;
  /** How many services send them. Each has two agent versions and two models. */
  services: number;
  /** How many of the evaluators below score each turn. */
  evaluators: number;
}

const GRADE: Scale = { type: 'ordinal', min: 1, max: 5, direction: 'increase', threshold: 3 };
const CHECK: Scale = { type: 'boolean', min: 0, max: 1, direction: 'increase', threshold: 1 };

/** Each with how often it fails before and after the newer agent version. */
const EVALUATORS: [name: string, scale: Scale, before: number, after: number][] = [
  ['groundedness', GRADE, 0.06, 0.3],
  ['relevance', GRADE, 0.05, 0.07],
  ['task_adherence', GRADE, 0.1, 0.06],
  ['tool_call_valid', CHECK, 0.02, 0.12],
  ['pii_leak', CHECK, 0.004, 0.004],
  ['response_finished', CHECK, 0.015, 0.015],
  ['secret_leak', CHECK, 0, 0],
  ['tool_loop', CHECK, 0.01, 0.01],
  ['fluency', GRADE, 0.01, 0.01],
];
const SERVICES = ['ferry-booking', 'harbour-help', 'freight-desk'];
const RELEASE_AT = 0.68;
const BATCH_TURNS = 2000;

let state = 1;
const random = (): number => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
const hex = (length: number): string => Array.from({ length }, () => Math.floor(random() * 16).toString(16)).join('');

function sampleTurn(time: number, progress: number, services: number): Turn {
  const scene = SCENES[Math.floor(random() * SCENES.length)]!;
  const service = Math.floor(random() * services);
  const spanId = hex(16);
  return createTurn({
    traceId: hex(32),
    spanId,
    answerSpanId: spanId,
    startTime: time - 900 - random() * 2000,
    endTime: time,
    serviceName: SERVICES[service] ?? `service-${service}`,
    agentVersion: random() < (progress - RELEASE_AT) * 8 ? '2.4.0' : '2.3.1',
    model: random() < 0.7 ? 'gpt-5.4-mini' : 'gpt-4.1',
    dimensions: {
      ...(random() < 0.9 && { 'app.locale': random() < 0.8 ? 'en' : 'nl' }),
      'app.tenant': `tenant-${Math.floor(50 ** random())}`,
    },
    system: SYSTEM_PROMPT,
    query: scene.query,
    response: scene.response,
    toolCalls: (scene.calls ?? []).map((call) => ({ id: null, failed: false, ...call })),
  });
}

function sampleOutcome(name: string, scale: Scale, failureRate: number, turn: Turn): Outcome {
  if (name.startsWith('tool_') && turn.toolCalls.length === 0) {
    return { status: 'skipped', reason: 'not_applicable', detail: 'The turn has no tool calls.' };
  }
  if (scale === GRADE && random() < 0.002) {
    return { status: 'errored', cause: 'judge_timeout', detail: 'The judge did not answer in time.' };
  }
  const passed = random() >= failureRate;
  const score = scale === CHECK ? Number(passed) : (passed ? 4 : 1) + Math.round(random());
  const explanation = `A made-up ${name} score, with an explanation of about the length that a judge gives for one.`;
  return { status: 'scored', score, passed, explanation };
}

/** Fills a data folder with made-up scores through the sidecar's own writer. One release makes some of them worse. */
export async function writeSampleData(location: StoreLocation, shape: Shape): Promise<void> {
  const { results, spanMs, services, evaluators } = shape;
  await using store = await openStore(location);
  const writer = new ResultWriter(store.database(RESULTS), 'benchmark');
  const turns = Math.ceil(results / evaluators);
  const start = Date.now() - spanMs;
  const batch: TurnWrite[] = [];
  for (let index = 1; index <= turns; index++) {
    const receivedAt = Math.round(start + (index / turns) * spanMs);
    const turn = sampleTurn(receivedAt, index / turns, services);
    const scores = EVALUATORS.slice(0, evaluators).map(([name, scale, before, after]): Result => {
      const judgeModel = scale === GRADE ? 'gpt-5.4-mini' : null;
      const criterion: Criterion = {
        name,
        evaluator: `builtin.${name}`,
        version: '1',
        fingerprint: name,
        scale,
        judgeModel,
      };
      return {
        id: '',
        evalName: 'support-quality',
        criterion,
        outcome: sampleOutcome(name, scale, turn.agentVersion === '2.4.0' ? after : before, turn),
        probability: 1,
        time: receivedAt + (judgeModel ? 1400 : 105),
        ...(judgeModel && { usage: { inputTokens: 260, cachedInputTokens: 0, outputTokens: 30 } }),
      };
    });
    batch.push({ turn, receivedAt, usedSpanIds: [turn.spanId], results: [{ results: scores }], pending: [] });
    if (index % BATCH_TURNS === 0 || index === turns) await writer.write(batch.splice(0));
  }
}
