import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { tempDir } from '../support/cli.ts';
import { startAppInsights } from '../support/sinks.ts';
import { judgeForTest, startWithClient } from './harness.ts';
import { RESOURCE_ID, startLogsApi } from './logs-api.ts';
import { envelopes, inferenceSpans, OWN_QUERY } from './telemetry.ts';

const page = readFileSync('docs/migrating.md', 'utf8');
const block = (language: string) => page.split(`\`\`\`${language}\n`)[1].split('```')[0];

test("the page's script sets up a schedule that writes Foundry's rows", async () => {
  const [judge, api, insights] = [
    await judgeForTest({ score: () => 4 }),
    await startLogsApi(),
    await startAppInsights(),
  ];
  onTestFinished(() => insights.close());
  const written = parse(block('yaml'));
  const config = {
    ...written,
    judge: { ...written.judge, base_url: judge.baseUrl },
    history: { ...written.history, endpoint: api.url, delay: '0s' },
  };
  const identity = { ...api.env, AZURE_CLIENT_ID: 'client-id' };
  const sidecar = await startWithClient({
    config,
    env: { ...identity, APPLICATIONINSIGHTS_CONNECTION_STRING: insights.connectionString },
  });
  api.ingest(envelopes(inferenceSpans({ start: Date.now() - 60_000 })));

  const cwd = tempDir({ 'setup.mts': block('ts'), 'query.kql': OWN_QUERY });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(resolve('.'), join(cwd, 'node_modules/turnmark'));
  const env = {
    ...identity,
    TURNMARK_ENDPOINT: sidecar.urls.admin,
    RESOURCE_ID,
    AZURE_OPENAI_ENDPOINT: `${judge.url}/`,
  };
  const { stdout } = await promisify(execFile)(process.execPath, ['setup.mts'], { cwd, env });
  expect(stdout).toMatch(/^daily-quality first runs at 2.*\nThe last day has 1 rows.*\ndaily-quality: enabled\n$/);
  expect((await sidecar.client.getSchedule({ name: 'daily-quality' })).is_enabled).toBe(false);

  await sidecar.client.enableSchedule({ name: 'daily-quality' });
  const [call, root] = inferenceSpans({ start: Date.now() + 1 });
  api.ingest(envelopes([call, root]));
  await new Promise((done) => setTimeout(done, 10));
  expect((await sidecar.run('daily-quality')).problem).toBeNull();
  await sidecar.stop();

  expect(judge.calls.map(({ body }) => body.model)).toEqual(['gpt-5.4-mini']);
  expect(insights.rows('traces')).toMatchObject(
    ['relevance', 'coherence'].map((name) => ({
      tags: { 'ai.operation.id': call.traceId, 'ai.operation.parentId': root.spanId },
      message: expect.stringMatching(/^\{"comment":/),
      properties: {
        'event.name': `gen_ai.evaluation.${name}`,
        'gen_ai.evaluation.score': '4',
        'gen_ai.response.id': `resp-${root.spanId}`,
      },
    })),
  );
});
