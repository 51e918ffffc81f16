import { globSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Signal } from './otlp.ts';

const FIXTURES = fileURLToPath(new URL('../fixtures', import.meta.url));

/** Every folder of saved OTLP bodies under test/fixtures that has an `expected.json`, with its bodies in arrival order. */
export function loadCaptures() {
  return globSync('**/expected.json', { cwd: FIXTURES })
    .toSorted()
    .map((file) => {
      const dir = join(FIXTURES, dirname(file));
      const bodies = readdirSync(dir)
        .toSorted()
        .flatMap((name) => {
          const [, signal, encoding] = /\.(traces|logs)\.(pb|json)$/.exec(name) ?? [];
          if (!signal) return [];
          return [{ signal: signal as Signal, isJson: encoding === 'json', bytes: readFileSync(join(dir, name)) }];
        });
      return { name: dirname(file), dir, bodies, expected: JSON.parse(readFileSync(join(FIXTURES, file), 'utf8')) };
    });
}
