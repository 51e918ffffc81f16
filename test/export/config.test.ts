import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseConnectionString } from '../../src/config/connection-string.ts';
import { loadConfig } from '../../src/config/load.ts';
import { tempDir } from '../support/cli.ts';

const KEY = 'InstrumentationKey=0a1b2c3d-1111-2222-3333-444444444444';
const load = (exporters: object) =>
  loadConfig(join(tempDir({ 'turnmark.yaml': { exporters } }), 'turnmark.yaml'), {}).exporters;

test.each([
  [KEY, 'https://dc.services.visualstudio.com/v2.1/track'],
  [
    ` ${KEY.toLowerCase()}; IngestionEndpoint=https://in.example.test/ ;Other=a=b;\r\n`,
    'https://in.example.test/v2.1/track',
  ],
  [
    `${KEY};EndpointSuffix=applicationinsights.azure.cn;Location=east2`,
    'https://east2.dc.applicationinsights.azure.cn/v2.1/track',
  ],
  [`\ufeff${KEY};IngestionEndpoint=http://localhost:9/base`, 'http://localhost:9/base/v2.1/track'],
])('%j sends to %s', (text, url) => {
  expect(parseConnectionString(text).trackUrl.href).toBe(url);
});

test('the audience becomes a scope', () => {
  for (const audience of [
    'https://monitor.azure.us',
    'https://monitor.azure.us/',
    'https://monitor.azure.us/.default',
  ]) {
    expect(parseConnectionString(`${KEY};AADAudience=${audience}`).scope).toBe('https://monitor.azure.us/.default');
  }
});

test('a second exporter of a kind is named after it', () => {
  const endpoint = 'http://collector:4318';
  expect(
    load({ otlp: { endpoint }, 'otlp/backup': { endpoint }, 'app_insights/eu': { connection_string: KEY } }),
  ).toMatchObject([
    { name: 'otlp', kind: 'otlp' },
    { name: 'otlp/backup', kind: 'otlp', compression: 'gzip', content: 'keep' },
    { name: 'app_insights/eu', kind: 'app_insights' },
  ]);
});

test.each([
  [{ app_insights: { connection_string: '0a1b2c3d-secret' } }, 'key=value'],
  [{ app_insights: { connection_string: 'InstrumentationKey=0a1b2c3d' } }, 'GUID'],
  [{ app_insights: { connection_string: `${KEY};IngestionEndpoint=http://in.example.test` } }, 'loopback only'],
  [{ 'app_insights/eu': { connection_string: 'InstrumentationKey=0a1b2c3d' } }, 'GUID'],
  [{ 'app_insights/eu': { connection_string: KEY, contnet: 'drop' } }, 'Did you mean "content"'],
  [{ 'app_insights/eu': { endpoint: 'http://collector' } }, 'connection_string is required'],
  [{ 'otlp/eu': { connection_string: KEY } }, 'Set endpoint'],
  [{ otpl: { endpoint: 'http://collector' } }, 'Did you mean "otlp"'],
  [{ appinsights: { connection_string: KEY } }, 'Did you mean "app_insights"'],
  [{ 'otlp/../up': { endpoint: 'http://collector' } }, 'Unknown key'],
  [{ otlp: {} }, 'Set endpoint'],
  [{ 'otlp/b': {} }, 'Set endpoint'],
  [{ 'otlp/b': { endpoint: 'http://collector', compression: 'zstd' } }, 'gzip'],
  [{ 'otlp/b': { endpoint: 'collector:4318' } }, 'http://'],
  [{ otlp: { endpoint: 'http://collector/v1/traces' } }, 'base URL'],
  [{ otlp: { endpoint: 'http://collector', auth: 'managed_identity' } }, 'https://'],
  [{ otlp: { endpoint: 'http://collector', headers: { key: '0a1b2c3d\nmore' } } }, 'valid HTTP header'],
])('%j is refused without echoing a secret', (exporters, complaint) => {
  expect(() => load(exporters)).toThrow(complaint);
  expect(() => load(exporters)).not.toThrow('0a1b2c3d');
});
