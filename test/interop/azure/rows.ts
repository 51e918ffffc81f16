// What the Application Insights stand-in must hold after a walk.
import assert from 'node:assert/strict';
import { until } from '../../support/server.ts';
import { ask, azure } from './machine.ts';

const rows = () => azure.envelopes.map(({ data, tags, sampleRate }) => ({ ...data.baseData, tags, sampleRate }));
const traceOf = (row: any): string => row.tags['ai.operation.id'];
const isResult = (row: any) => 'turnmark.result.id' in (row.properties ?? {});

/** The app's own spans. */
export const originals = () => rows().filter((row) => row.id && !isResult(row));
export const modelCalls = () => originals().filter(({ name }) => name.startsWith('chat '));

/** One result for each turn, in the `event` shape. */
export const scores = () =>
  rows()
    .filter((row) => row.name === 'gen_ai.evaluation.result')
    .filter(({ properties }) => properties['gen_ai.evaluation.name'] === 'response_finished')
    .map((row) => ({
      ...row,
      traceId: traceOf(row),
      passed: row.properties['gen_ai.evaluation.score.label'] === 'pass',
      probability: Number(row.properties['turnmark.sample.probability']),
    }));

/** Waits until all that was asked so far is here and scored. Exporters keep their order, so one last question tells. */
export async function allScored() {
  const last = `last${Date.now()}`;
  const lastTrace = () =>
    rows().find(
      (row) =>
        JSON.stringify([row.message, row.properties]).includes(last) &&
        modelCalls().some((call) => traceOf(call) === traceOf(row)),
    );
  let askedAt = 0;
  await until(async () => {
    // The sampler may drop it.
    if (Date.now() - askedAt > 7000 && !lastTrace()) await ask(last).then(() => (askedAt = Date.now()));
    const requests = new Set(azure.rows('requests').map(traceOf));
    return (
      lastTrace() && scores().length >= modelCalls().length && modelCalls().every((call) => requests.has(traceOf(call)))
    );
  }, 120_000);
}

/** Each of the app's spans is here once, and each result is under one of them, with its role and its sampling rate. */
export function assertJoined() {
  const spans = new Map(originals().map((row) => [`${traceOf(row)} ${row.id}`, row]));
  assert.equal(spans.size, originals().length, 'A span arrived twice.');
  assert.deepEqual(scores().map(traceOf).toSorted(), modelCalls().map(traceOf).toSorted());
  for (const result of rows().filter(isResult)) {
    const judged = spans.get(`${traceOf(result)} ${result.tags['ai.operation.parentId']}`);
    assert.ok(judged, 'A result is under no span of the app.');
    assert.equal(result.tags['ai.cloud.role'], judged.tags['ai.cloud.role']);
    const probability = Number(result.properties['turnmark.sample.probability']);
    // The sampler decides at the request. Java writes its rate as a 32-bit float.
    const { sampleRate = 100 } = originals().find((row) => traceOf(row) === traceOf(result) && row.responseCode);
    assert.ok(Math.abs(100 * probability - sampleRate) < 1e-4, `${probability}, ${sampleRate}`);
  }
  assert.deepEqual(azure.violations, []);
}

/** The results bear what the guides have the app set. */
export function assertLabelled() {
  for (const { properties } of scores()) {
    const labels = ['gen_ai.conversation.id', 'gen_ai.agent.version', 'app.locale'].map((key) => properties[key]);
    assert.deepEqual(labels, ['conv-1', '7', 'nl']);
  }
}

export function assertSampled() {
  assert.ok(
    scores().some(({ probability }) => probability < 1),
    'The load was too light to be sampled.',
  );
}
