import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { loadConfig } from '../../src/config/load.ts';
import { tempDir } from '../support/cli.ts';

const TOOLS = resolve('.tools/deployment');
const MANIFESTS = ['config/kubernetes/sidecar.yaml', 'config/kubernetes/kafka-gateway.yaml'];
const ENVIRONMENT = {
  APP_IMAGE: 'app',
  APPLICATIONINSIGHTS_CONNECTION_STRING: 'InstrumentationKey=00000000-0000-0000-0000-000000000000',
  AZURE_CLIENT_ID: 'client',
  DATABASE_URL: 'postgres://user@postgres.invalid/turnmark',
  KAFKA_BROKER: 'kafka.invalid:9093',
  KAFKA_USERNAME: 'user',
  KAFKA_PASSWORD: 'password',
  POSTGRES_PASSWORD: 'password',
  TURNMARK_ADMIN_TOKEN: 'admin',
  TURNMARK_INGEST_TOKEN: 'ingest',
  TURNMARK_JUDGE_BASE_URL: 'https://judge.invalid/openai/v1/',
  TURNMARK_JUDGE_MODEL: 'judge',
};

beforeAll(() => {
  if (existsSync(join(TOOLS, 'bin/dockerfile-utils'))) return;
  const install = (command: string, ...args: string[]) => execFileSync(command, args, { stdio: [0, 2, 2] });
  install(
    'micromamba',
    'create',
    '-q',
    '-y',
    '-p',
    TOOLS,
    '-c',
    'conda-forge',
    'docker-compose=5.5.1',
    'bicep=0.29.47',
  );
  install('python3', '-m', 'venv', join(TOOLS, 'python'));
  install(join(TOOLS, 'python/bin/pip'), 'install', '--quiet', 'kubernetes-validate==1.37.0');
  install('npm', 'install', '--global', '--prefix', TOOLS, 'dockerfile-utils@0.16.3');
});

function lint(tool: string, ...args: string[]) {
  const dotnet = {
    CONDA_PREFIX: TOOLS,
    DOTNET_ROLL_FORWARD: 'Major',
    DOTNET_ROOT: join(TOOLS, 'lib/dotnet'),
    DOTNET_CLI_TELEMETRY_OPTOUT: '1',
    DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1',
  };
  const env = { PATH: `${join(TOOLS, 'bin')}:${process.env.PATH}`, HOME: tempDir(), ...dotnet, ...ENVIRONMENT };
  const { status, stdout, stderr } = spawnSync(join(TOOLS, tool), args, { env, encoding: 'utf8' });
  return { status, output: stdout + stderr };
}

const LINTERS: [file: string, command: string[], mistake: [string, string]][] = [
  ['Dockerfile', ['bin/dockerfile-utils', 'lint', 'FILE'], ['WORKDIR', 'WORKDRI']],
  ['config/docker/compose.yaml', ['bin/docker-compose', '-f', 'FILE', 'config', '--quiet'], ['read_only', 'readonly']],
  ...MANIFESTS.map((file): (typeof LINTERS)[number] => [
    file,
    ['python/bin/kubernetes-validate', '--strict', '--quiet', 'FILE'],
    ['livenessProbe', 'livenesProbe'],
  ]),
  ['config/azure/container-app.bicep', ['bin/bicep', 'lint', 'FILE'], ['minReplicas', 'minReplica']],
];

test.for(LINTERS)('%s passes its linter, which would catch a misspelled key', ([file, command, [right, wrong]]) => {
  const run = (path: string) => lint(command[0], ...command.slice(1).map((arg) => (arg === 'FILE' ? path : arg)));
  expect(run(file)).toEqual({ status: 0, output: '' });
  const broken = join(tempDir(), basename(file));
  if (file.startsWith('config/')) cpSync(dirname(file), dirname(broken), { recursive: true });
  writeFileSync(broken, readFileSync(file, 'utf8').replace(right, wrong));
  expect(run(broken).output).toContain(wrong);
});

test('every turnmark.yaml among the deployment files loads, with its data on the volume and the probes on their port', () => {
  const inManifests = MANIFESTS.flatMap((file) =>
    parseAllDocuments(readFileSync(file, 'utf8')).flatMap((document) => document.toJS().data?.['turnmark.yaml'] ?? []),
  );
  expect(inManifests).toHaveLength(2);
  const files = [
    'config/docker/turnmark.yaml',
    'config/docker/compose-turnmark.yaml',
    'config/azure/container-app-turnmark.yaml',
    ...inManifests.map((text) => join(tempDir({ 'turnmark.yaml': text }), 'turnmark.yaml')),
  ];
  for (const file of files) {
    for (const role of ['receiver', 'worker']) {
      const config = loadConfig(file, { ...ENVIRONMENT, TURNMARK_ROLE: role });
      expect(config).toMatchObject({ data_dir: '/data', health: { listen: { host: '0.0.0.0', port: 13_133 } } });
      // Only the image's own config needs nothing beside it.
      expect(config.store !== undefined).toBe(file !== files[0]);
    }
  }
});
