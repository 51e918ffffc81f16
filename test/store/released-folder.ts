import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished } from 'vitest';
import { tempDir } from '../support/cli.ts';
import { startJudge } from '../support/judge.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { startOtlpSink } from '../support/sinks.ts';
import { countInSums } from '../support/stored-turns.ts';

const FIXTURE = join(import.meta.dirname, '../fixtures/released-live');
/** The folder's times are those of the day that it was written. */
const FOR_GOOD = '36500d';

export function releasedConfig(judge: object, endpoint: string) {
  const evaluators = (...names: string[]) => names.map((name) => ({ evaluator: `builtin.${name}` }));
  return {
    judge: { ...judge, max_wait: FOR_GOOD },
    retention: { max_age: FOR_GOOD, scores: FOR_GOOD },
    exporters: { otlp: { endpoint } },
    evals: [
      { name: 'quality', evaluators: evaluators('response_finished', 'relevance') },
      { name: 'talk', evaluation_level: 'conversation', evaluators: evaluators('coherence') },
    ],
  };
}

/**
 * A folder whose `.turnmark` 0.1.0 left at a kill: four turns scored, two pending, one with a verdict in the outbox and
 * one still open, all of one open conversation, and nothing exported.
 */
export function releasedFolder() {
  const files = globSync('*.gz', { cwd: FIXTURE }).map((name) => [
    `.turnmark/${name.replace('.gz', '')}`,
    gunzipSync(readFileSync(join(FIXTURE, name))),
  ]);
  return tempDir(Object.fromEntries(files));
}

/** Starts a sidecar on such a folder, and checks that it has all the history and finishes all the work, each once. */
export async function expectWhole(dir: string, store?: object) {
  const [judge, sink] = [await startJudge(), await startOtlpSink()];
  onTestFinished(() => Promise.all([judge.close(), sink.close()]).then(() => {}));
  const waits = { assembly: { late_wait: '200ms' }, conversations: { idle: '3s', max_age: FOR_GOOD } };
  const sidecar = await startSidecar({ dir, config: { ...releasedConfig(judge.config, sink.url), ...waits, store } });
  const turns = await sidecar.scoredTurns(9);
  const queries = [
    'Scored 0?',
    'Scored 1?',
    'Scored 2?',
    'Scored 3?',
    'Pending 0?',
    'Pending 1?',
    'Unexported?',
    'Open?',
  ];
  expect(
    turns
      .slice(0, 8)
      .map(({ turn }) => turn!.query!)
      .toSorted(),
  ).toEqual(queries.toSorted());
  const results = turns.flatMap((turn) => turn.results);
  expect(results.map(({ outcome }) => outcome.status)).toEqual(Array(17).fill('scored'));
  expect(results.filter(({ outcome }) => outcome.status === 'scored' && !outcome.passed)).toHaveLength(1);
  // Two pending turns, the open one, and the conversation.
  expect(judge.calls).toHaveLength(4);
  expect(judge.calls.at(-1)!.data).toMatch(/Scored 0.*Unexported.*Open/s);

  const exported = (): string[] => sink.spans.flatMap(({ attributes }) => attributes['turnmark.result.id'] ?? []);
  await until(() => exported().length >= 17);
  const { traceId } = turns[0]!;
  const listed: any = await (await fetch(`${sidecar.urls.admin}/api/v1/turns?trace_id=${traceId}`)).json();
  expect(listed.items).toMatchObject([{ query: 'Scored 0?' }]);
  await sidecar.stop();
  expect(exported().toSorted()).toEqual(results.map(({ id }) => id).toSorted());
  expect(sink.spans.length - 17).toBe(15);
  expect(await countInSums(sidecar.location)).toBe(17);
}
