import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { installed, pythonEnvironment, run } from './agents/environments.ts';
import { BESIDE, blocksOf } from './azure/guide.ts';

const python = () => pythonEnvironment('distro');

function node() {
  const packages = ['@azure/monitor-opentelemetry@1.21.0', ...blocksOf(BESIDE, 'Node.js').sh[0].match(/@open\S+/g)!];
  return installed('node-distro', packages.join(), (dir) => {
    mkdirSync(dir, { recursive: true });
    writeFileSync(join(dir, 'package.json'), '{}');
    run('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund', ...packages], dir);
  });
}

function java() {
  const pom = join(import.meta.dirname, 'azure/apps/pom.xml');
  const goal = 'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies';
  return installed('java-distro', readFileSync(pom, 'utf8'), (dir) =>
    run('mvn', ['-q', '-B', '-f', pom, goal, '-Dmdep.stripVersion', `-DoutputDirectory=${dir}`]),
  );
}

/**
 * Each walk is a script in namespaces of its own. The network has only loopback, so a distro can reach nothing but the
 * stand-ins and the guides' ports are free. Every process that the script starts ends with it.
 */
test.each([
  ['the README takes an app with the Python distro to weighted scores', 'readme', python],
  ['the Python recipe beside the distro', 'python', python],
  ["the Node.js recipe, on the distro's parts", 'node', node],
  ['the Java recipe beside the agent', 'java', java],
  ['the guide for an app without a distro', 'otlp', python],
])('%s', async (_, walk, install) => {
  const isolated = ['--map-root-user', '--net', '--pid', '--mount-proc', '--kill-child'];
  const script = [process.execPath, join(import.meta.dirname, `azure/walks/${walk}.ts`), install()];
  const walking = promisify(execFile)(
    'unshare',
    [...isolated, 'sh', '-c', 'ip link set lo up && "$@"', 'sh', ...script],
    {
      timeout: 500_000,
      killSignal: 'SIGKILL',
    },
  );
  await expect(walking).resolves.toBeDefined();
});
