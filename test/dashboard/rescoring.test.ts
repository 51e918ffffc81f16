import { expect, test } from 'vitest';
import { judgeForTest, startWithClient } from '../schedule/harness.ts';
import { RESOURCE_ID, startLogsApi } from '../schedule/logs-api.ts';
import { envelopes, HOUR, inferenceSpans, OWN_QUERY } from '../schedule/telemetry.ts';

test('a turn that errored and is scored by a later run counts once', async () => {
  let isRefusing = true;
  const judge = await judgeForTest({ reply: () => (isRefusing ? { content: 'No verdict.' } : undefined) });
  const api = await startLogsApi();
  api.ingest(envelopes(inferenceSpans({ start: Date.now() - 50 * HOUR })));
  const backfill = {
    name: 'backfill',
    data: { resource_id: RESOURCE_ID, query: OWN_QUERY, lookback_hours: 168 },
    evaluators: { relevance: { id: 'builtin.relevance' } },
  };
  const config = { judge: judge.config, history: { endpoint: api.url }, evals: [backfill] };
  const sidecar = await startWithClient({ config, env: api.env });
  await sidecar.run('backfill');
  expect((await sidecar.client.getOverview()).totals).toMatchObject({ passed: 0, errored: 1, coverage: 0 });

  isRefusing = false;
  await sidecar.run('backfill');
  for (const range of ['15m', '24h', '30d'] as const) {
    const { totals, unscored } = await sidecar.client.getOverview({ range });
    expect(totals).toMatchObject({ passed: 1, errored: 0, coverage: 1 });
    expect(unscored).toEqual([]);
  }
});
