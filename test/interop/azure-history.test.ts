import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { differencesFromLive, protobufCaptures } from '../history/reading.ts';
import { microsoftEnvelopes } from '../support/microsoft-mappers.ts';
import { pythonEnvironment } from './agents/environments.ts';
import { NOT_CALLING_HOME } from './azure/switches.ts';

vi.mock('../../src/net/token.ts', () => ({
  tokenSource: (_settings, scope: string) =>
    Object.assign(async () => `token-for-${scope.replace('/.default', '')}`, { forget() {} }),
}));

const isPython = ({ bodies }) =>
  bodies.some(({ bytes }) => /telemetry\.sdk\.language.{4}python/s.test(bytes.toString('latin1')));

test("Python apps give the turns from Microsoft's exporter's rows that they give live", async () => {
  const captures = protobufCaptures().filter(isPython);
  const requests = captures.map(({ name, bodies }) => [
    name,
    bodies.map(({ signal, bytes }) => [signal, bytes.toString('base64')]),
  ]);
  const script = [
    join(pythonEnvironment('distro'), 'bin/python'),
    join(import.meta.dirname, 'azure/exporter-mapping.py'),
  ];
  const output = execFileSync('unshare', ['--map-root-user', '--net', ...script], {
    input: JSON.stringify(Object.fromEntries(requests)),
    env: { PATH: process.env.PATH, ...NOT_CALLING_HOME },
    maxBuffer: 2 ** 30,
  });
  const envelopes = JSON.parse(output.toString());
  expect(captures.length).toBeGreaterThan(100);
  expect(await differencesFromLive(captures, ({ name }) => envelopes[name])).toEqual({
    // Only the instrumentation's name tells what these are, and the exporter leaves it out.
    'other/openlit-anthropic-py/error': 'turns',
    'other/traceloop-google-genai-py/stream': 'scorable,skip_reason',
    // Their system prompt is longer than the 8,192 characters that this exporter keeps of a property.
    'other/smolagents-code-py/nudge': 'system,scorable,skip_reason',
    'other/smolagents-code-py/tools': 'system,scorable,skip_reason',
    'other/smolagents-openai-py/nudge': 'turns',
    'other/smolagents-openai-py/two-turns-history': 'system,query,scorable,skip_reason',
  });
});

test("Node.js apps give the turns from Microsoft's exporter's rows that they give live", async () => {
  const captures = protobufCaptures().filter((capture) => !isPython(capture));
  const envelopesOf = ({ bodies }) =>
    JSON.parse(JSON.stringify(bodies.flatMap(({ signal, bytes }) => microsoftEnvelopes(signal, bytes))));
  expect(captures.length).toBeGreaterThan(100);
  expect(await differencesFromLive(captures, envelopesOf)).toEqual({
    // The exporter drops `microsoft.session.id`.
    'captures/microsoft-langchain/agent': 'conversation_id',
    'captures/microsoft-langchain/session': 'conversation_id',
  });
});
