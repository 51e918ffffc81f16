import assert from 'node:assert/strict';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, hostname } from 'node:os';
import { REFERENCE_TYPES } from '../../support/otlp.ts';

export type Body = { signal: 'traces' | 'logs'; bytes: Buffer };

/** Stack traces, `code.*` attributes and user agents describe the machine. */
function scrub(text: string) {
  const clean = text
    .replaceAll(/\/[\w./-]*\/(site-packages|node_modules|lib\/python3[\d.]*(?!.*site-packages))\//g, '$1/')
    .replaceAll(/\/[\w./-]*\/(interop\/\w+\/python|js-agents|js-survey)\//g, 'app/')
    .replaceAll(/\(Linux-[^)]*\)/g, '(Linux)');
  for (const path of [process.cwd(), `${homedir()}/`, '/.tools'])
    assert.ok(!clean.includes(path), `${path} is left in ${clean}`);
  assert.ok(!clean.split(/[^\w.-]/).includes(hostname()), `the host name is left in ${clean}`);
  return clean;
}

function scrubbed({ signal, bytes }: Body): Buffer {
  const type = REFERENCE_TYPES[signal];
  const request = type.decode(bytes);
  const visit = (node: any) => {
    for (const [key, value] of Object.entries(node)) {
      if (typeof value === 'string') node[key] = scrub(value);
      else if (typeof value === 'object' && value && !(value instanceof Uint8Array)) visit(value);
    }
  };
  visit(request);
  return Buffer.from(type.encode(request).finish());
}

export function save(dir: string, bodies: Body[], expected: object) {
  rmSync(dir, { recursive: true, force: true });
  mkdirSync(dir, { recursive: true });
  for (const [index, body] of bodies.entries()) {
    writeFileSync(`${dir}/${String(index + 1).padStart(3, '0')}.${body.signal}.pb`, scrubbed(body));
  }
  writeFileSync(`${dir}/expected.json`, `${JSON.stringify(expected, null, 2)}\n`);
}
