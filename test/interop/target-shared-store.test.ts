import { afterAll, beforeAll, expect, test } from 'vitest';
import { startPostgres, type Postgres } from '../../scripts/postgres/server.ts';
import { evalIn, jsonl } from '../runs/support.ts';
import { REFUND_RULE, tracedAgent } from '../runs/traced-agent.ts';
import { tempDir } from '../support/cli.ts';
import { chatSpans, newTraceId } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';
import { storeSection } from '../support/stores.ts';

let postgres: Postgres;
beforeAll(async () => void (postgres = await startPostgres()));
afterAll(() => postgres.remove());

test('a run gets a trace whose spans went to two other sidecars on its store, and neither scores it', async () => {
  const evaluators = [{ evaluator: 'refund_rule' }];
  const shared = { store: storeSection(postgres.url), evaluators: [REFUND_RULE] };
  const config = { ...shared, evals: [{ name: 'live', evaluators }] };
  const sidecars = await Promise.all([startSidecar({ config }), startSidecar({ config })]);
  let sent = 0;
  const agent = await tracedAgent(() => sidecars[sent++ % 2].urls.http);
  const dir = tempDir({
    'turnmark.yaml': {
      ...shared,
      receivers: { http: false, grpc: false },
      targets: { bot: agent.target },
      evals: [{ name: 'e', source: { type: 'local', file: 'rows.jsonl' }, target: { name: 'bot' }, evaluators }],
    },
    'rows.jsonl': jsonl([{ query: 'A refund, please' }, { turns: ['Hello', 'A refund now', 'Bye'] }]),
  });
  const { code, json } = await evalIn(dir)('run start --fail-on any-failure -o json');
  expect([code, json().result_counts]).toMatchObject([2, { passed: 1, failed: 1 }]);

  const traceIds = sidecars.map(newTraceId);
  for (const [index, sidecar] of sidecars.entries()) await sidecar.sendSpans(chatSpans({ traceId: traceIds[index] }));
  expect(new Set((await sidecars[0].scoredTurns(2)).map(({ traceId }) => traceId))).toEqual(new Set(traceIds));
});
