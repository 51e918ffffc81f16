// A real Kafka broker in KRaft mode, on loopback. Needs Java 17 and Maven. Run this file to have one until Ctrl-C.
import { execFile, execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Admin } from '@platformatic/kafka';
import { freePort } from '../free-port.ts';

const JAVA = ['-Xmx400m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'];

export interface Broker {
  /** Its listener without TLS or SASL. */
  address: string;
  /** Its listener with both, where `secure` was given. */
  secureAddress: string;
  remove(): Promise<void>;
  start(): Promise<void>;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

export interface Secure {
  /** A PEM file with the key and then the certificate. */
  keystore: string;
  username: string;
  password: string;
}

function installedClassPath(): string {
  const folder = resolve('.tools/kafka');
  if (!existsSync(folder)) {
    const partial = `${folder}-${process.pid}`;
    const goal = 'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies';
    execFileSync('mvn', ['-q', '-B', '-f', 'scripts/kafka/pom.xml', goal, `-DoutputDirectory=${partial}`], {
      stdio: [0, 2, 2],
    });
    if (existsSync(folder)) rmSync(partial, { recursive: true });
    else renameSync(partial, folder);
  }
  return join(folder, '*');
}

function secureSettings({ keystore, username, password }: Secure): Record<string, string> {
  const module = 'org.apache.kafka.common.security';
  return {
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': keystore,
    'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-512',
    'listener.name.sasl_ssl.plain.sasl.jaas.config': `${module}.plain.PlainLoginModule required user_${username}="${password}";`,
    'listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config': `${module}.scram.ScramLoginModule required;`,
  };
}

export async function startBroker(secure?: Secure): Promise<Broker> {
  const java = [...JAVA, '-cp', installedClassPath()];
  const folder = mkdtempSync(join(tmpdir(), 'turnmark-kafka-'));
  const [address, secureAddress, controller] = await Array.fromAsync(
    { length: 3 },
    async () => `127.0.0.1:${await freePort()}`,
  );
  const listeners = `PLAINTEXT://${address}${secure ? `,SASL_SSL://${secureAddress}` : ''}`;
  const settings = {
    'process.roles': 'broker,controller',
    'node.id': 1,
    'controller.quorum.voters': `1@${controller}`,
    'controller.listener.names': 'CONTROLLER',
    listeners: `${listeners},CONTROLLER://${controller}`,
    'advertised.listeners': listeners,
    'listener.security.protocol.map': 'CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL',
    'log.dirs': join(folder, 'data'),
    'log.cleaner.dedupe.buffer.size': 4 * 2 ** 20,
    'auto.create.topics.enable': false,
    'offsets.topic.num.partitions': 1,
    'offsets.topic.replication.factor': 1,
    'group.initial.rebalance.delay.ms': 0,
    ...(secure && secureSettings(secure)),
  };
  const file = join(folder, 'server.properties');
  writeFileSync(
    file,
    Object.entries(settings)
      .map(([key, value]) => `${key}=${value}\n`)
      .join(''),
  );
  const scram = secure ? ['--add-scram', `SCRAM-SHA-512=[name=${secure.username},password=${secure.password}]`] : [];
  const clusterId = `--cluster-id=${randomBytes(16).toString('base64url')}`;
  await promisify(execFile)('java', [...java, 'kafka.tools.StorageTool', 'format', clusterId, '-c', file, ...scram]);

  let child: ChildProcess;
  let exited: Promise<unknown> | undefined;
  process.on('exit', () => child?.kill('SIGKILL'));
  const broker: Broker = {
    address: address!,
    secureAddress: secureAddress!,
    async start() {
      let output = '';
      child = spawn('java', [...java, 'kafka.Kafka', file], { stdio: ['ignore', 'ignore', 'pipe'] });
      child.stderr!.on('data', (text) => (output += text));
      exited = once(child, 'close');
      for (const deadline = Date.now() + 300_000; ; await sleep(250)) {
        const admin = new Admin({ clientId: 'probe', bootstrapBrokers: [address!], retries: 0 });
        const found = await admin.metadata({ topics: [] }).catch(() => undefined);
        await admin.close();
        if (found?.brokers.size) return;
        if (child.exitCode !== null || Date.now() > deadline) throw new Error(`Kafka did not start:\n${output}`);
      }
    },
    async stop(signal = 'SIGTERM') {
      child.kill(signal);
      await exited;
    },
    async remove() {
      await broker.stop('SIGKILL');
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await broker.start();
  return broker;
}

if (import.meta.main) {
  const broker = await startBroker();
  console.log(`Kafka is at ${broker.address}`);
  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  await broker.remove();
}
