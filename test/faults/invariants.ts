import assert from 'node:assert/strict';
import { sql } from '../../src/store/database/sql.ts';
import { countInSums } from '../support/stored-turns.ts';
import { until } from '../support/server.ts';
import { EVALUATORS, queryResults, type Rig } from './rig.ts';
import { traceIdIn } from './traffic.ts';

type Destination = 'otlp' | 'app_insights';

/** The attributes of every record that a destination has accepted, repeats included. */
export function deliveredTo({ otlp, azure }: Rig, destination: Destination): Record<string, any>[] {
  if (destination === 'otlp') return [...otlp.spans, ...otlp.logs].map(({ attributes }) => attributes);
  return azure.envelopes.map(({ data }) => data.baseData.properties ?? {});
}

/** The acknowledged records that a destination lacks. */
export function missingFrom(rig: Rig, destination: Destination) {
  const delivered = new Set(deliveredTo(rig, destination).map((attributes) => attributes['test.record']));
  return [...rig.acknowledged].flatMap(({ records }) => records).filter((record) => !delivered.has(record));
}

async function metricOfAll({ sidecars }: Rig, name: string, labels?: Record<string, string>) {
  const values = await Promise.all(sidecars.map((sidecar) => sidecar.metric(name, labels)));
  return values.reduce((sum, value) => sum + value, 0);
}

/** Until every turn is stored, and no result is pending, in the outbox or in a backlog. */
async function settle(rig: Rig) {
  const counts = sql`SELECT (SELECT count(*) FROM turns) AS turns,
    (SELECT count(*) FROM results WHERE status = 'pending') + (SELECT count(*) FROM outbox) AS unfinished`;
  await until(async () => {
    const [{ turns, unfinished }] = await queryResults<{ turns: number; unfinished: number }>(
      rig.sidecar.location,
      counts,
    );
    return turns >= rig.turns.length && unfinished === 0 && (await metricOfAll(rig, 'turnmark_backlog_bytes')) === 0;
  }, 100_000);
}

/**
 * Waits for the sidecar to finish its work, checks what must hold after any fault, and gives the figures.
 * A destination named in `mayDrop` may lack as many records as the running process has counted as dropped.
 */
export async function checkInvariants(rig: Rig, { mayDrop = [] }: { mayDrop?: Destination[] } = {}) {
  const { sidecar } = rig;
  await settle(rig);
  const turns = await sidecar.storedTurns();
  const results = turns.flatMap((turn) => turn.results);

  // Each turn is stored once, and whole.
  assert.deepEqual(turns.map(({ traceId }) => traceId).toSorted(), rig.turns.map(({ traceId }) => traceId).toSorted());
  const sent = new Map(rig.turns.map((turn) => [turn.traceId, turn]));
  for (const { traceId, turn, skipReason } of turns) {
    assert.equal(skipReason, null);
    // Retention may have taken the text.
    if (!turn) continue;
    const toolResults = turn.toolCalls.map(({ result }) => result);
    assert.deepEqual({ traceId, query: turn.query, response: turn.response, toolResults }, sent.get(traceId));
  }

  let repeats = 0;
  const exported = new Map(
    results.filter(({ outcome }) => outcome.status !== 'skipped').map((each) => [each.id, each]),
  );
  for (const destination of ['otlp', 'app_insights'] as const) {
    // Each result id carries one score, which is the stored one.
    const delivered = deliveredTo(rig, destination);
    const verdicts = new Map<string, string>();
    for (const attributes of delivered) {
      const id = attributes['turnmark.result.id'];
      if (id === undefined) continue;
      const { outcome } = exported.get(id) ?? assert.fail(`${id} was exported and is not stored`);
      const score = Number(attributes['gen_ai.evaluation.score.value']);
      assert.equal(score, outcome.status === 'scored' ? outcome.score : Number.NaN);
      const verdict = `${score} ${attributes['gen_ai.evaluation.explanation']}`;
      assert.equal(verdicts.get(id) ?? verdict, verdict);
      verdicts.set(id, verdict);
    }
    // Every acknowledged record and every result is delivered at least once.
    const missing = missingFrom(rig, destination).length + exported.size - verdicts.size;
    const dropped = await metricOfAll(rig, 'turnmark_export_dropped_total', { exporter: destination });
    if (mayDrop.includes(destination))
      assert.ok(missing <= dropped, `${missing} are missing, and ${dropped} were counted`);
    else assert.deepEqual({ destination, missing, dropped }, { destination, missing: 0, dropped: 0 });
    const keys = delivered
      .map((attributes) => attributes['test.record'] ?? attributes['turnmark.result.id'])
      .filter(Boolean);
    repeats += keys.length - new Set(keys).size;
  }
  assert.deepEqual([...rig.otlp.violations, ...rig.azure.violations], []);

  // No stored result is judged again.
  const answered = new Map<string, number>();
  for (const { traceId, results: ofTurn } of turns) {
    const { outcome } = ofTurn.find(({ criterion }) => criterion.judgeModel !== null)!;
    const call = outcome.status === 'scored' ? /^Call (\d+)/.exec(outcome.explanation)?.[1] : undefined;
    answered.set(traceId, Math.min(Number(call ?? Infinity), rig.storedAtCall.get(traceId) ?? Infinity));
  }
  for (const [index, { data }] of rig.judge.calls.entries()) {
    assert.ok(index < answered.get(traceIdIn(data)!)!, `${traceIdIn(data)} was judged after its verdict was stored`);
  }

  // The counters add up: in the store over all processes, and in the running process's metrics.
  const outcomes: Record<string, number> = {};
  for (const { outcome } of results) {
    const key = 'reason' in outcome ? outcome.reason : 'cause' in outcome ? outcome.cause : outcome.status;
    outcomes[key] = (outcomes[key] ?? 0) + 1;
  }
  const tallied = await countInSums(sidecar.location);
  const wanted = rig.turns.length * EVALUATORS.length;
  assert.deepEqual([results.length, tallied, outcomes.pending], [wanted, wanted, undefined]);
  if (rig.sidecars.length === 1) {
    // What the process inherited is not among its `selected`.
    const selected = (await sidecar.metric('turnmark_selected_total')) + rig.inherited;
    await until(async () => (await sidecar.metric('turnmark_results_total')) >= selected);
    assert.equal(await sidecar.metric('turnmark_results_total'), selected);
  }

  const records = [...rig.acknowledged].reduce((sum, request) => sum + request.records.length, 0);
  return { requests: rig.acknowledged.size, records, turns: turns.length, outcomes, repeats };
}
