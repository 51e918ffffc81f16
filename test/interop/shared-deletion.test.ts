import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startPostgres } from '../../scripts/postgres/server.ts';
import { readRetained } from '../../src/log/sqlite/retained.ts';
import { runCli } from '../support/cli.ts';
import { chatSpans, encodeLogs } from '../support/otlp.ts';
import { until } from '../support/server.ts';
import { startSidecar } from '../support/sidecar.ts';
import { startOtlpSink } from '../support/sinks.ts';

const SECRET = 'my locker code is lavender';

function holds(dataDir: string, text: string) {
  const files = globSync(join(dataDir, 'log.db*')).map((file) => readFileSync(file));
  return [...files, ...readRetained(dataDir).map(({ payload }) => payload.plain())].some((bytes) =>
    bytes.includes(text),
  );
}

test("a deletion clears the other sidecars' logs and backlogs, also of one that was stopped", async () => {
  const [postgres, sink] = await Promise.all([startPostgres(), startOtlpSink()]);
  onTestFinished(() => Promise.all([postgres.remove(), sink.close()]).then(() => {}));
  const source = { type: 'traces', filter: 'response != "unscored"' };
  const config = {
    store: { url: postgres.url },
    exporters: { otlp: { endpoint: sink.url } },
    evals: [{ name: 'live', source, evaluators: [{ evaluator: 'builtin.pii_leak' }] }],
  };
  const [asked, running, stopped] = await Promise.all([1, 2, 3].map(() => startSidecar({ config })));
  const attributes = { 'gen_ai.conversation.id': 'private' };
  const kept = chatSpans({ query: 'When does the ferry leave?' });

  const answered = { ...attributes, 'gen_ai.response.id': 'answer-1' };
  await running.sendSpans([...chatSpans({ query: SECRET, attributes: answered }), ...kept]);
  await running.scoredTurns(2);
  await until(() => sink.spans.filter(({ name }) => !name.startsWith('gen_ai.evaluation')).length === 4);
  sink.misbehave = () => ({ status: 503 });
  // No eval selects it, so only this sidecar can tell that it belongs to the conversation.
  const undelivered = chatSpans({ query: SECRET, response: 'unscored', attributes });
  await stopped.sendSpans(undelivered);
  await stopped.stop('SIGKILL');
  // It names its turn by the response alone.
  const comment = { 'gen_ai.evaluation.score.label': 'bad', 'gen_ai.evaluation.explanation': SECRET };
  const feedback = {
    eventName: 'gen_ai.evaluation.result',
    attributes: { ...comment, 'gen_ai.response.id': 'answer-1' },
  };
  expect((await running.post('logs', encodeLogs([feedback]))).ok).toBe(true);
  expect([holds(running.dataDir, SECRET), holds(stopped.dataDir, SECRET)]).toEqual([true, true]);

  expect(await runCli(['delete', 'conversation', 'private'], { cwd: asked.dir })).toMatchObject({ code: 0 });
  sink.misbehave = undefined;
  const restarted = await startSidecar({ config, dir: stopped.dir });
  await until(() => !holds(running.dataDir, SECRET) && !holds(restarted.dataDir, SECRET));
  expect(holds(running.dataDir, 'When does the ferry leave?')).toBe(true);

  // The conversation may go on.
  const later = chatSpans({ query: 'One more question.', attributes });
  await restarted.sendSpans(later);
  await until(() => sink.spans.some(({ spanId }) => spanId === later[0].spanId));
  expect(sink.spans.filter(({ traceId }) => traceId === undelivered[0].traceId)).toEqual([]);
  expect(await postgres.query('SELECT comment FROM turnmark.feedback')).toEqual([]);
  expect((await restarted.scoredTurns(2)).map(({ traceId }) => traceId)).toEqual([kept[0].traceId, later[0].traceId]);
});
