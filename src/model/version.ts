import { readFileSync } from 'node:fs';

export const { version: VERSION, description: DESCRIPTION }: { version: string; description: string } = JSON.parse(
  readFileSync(new URL('../../package.json', import.meta.url), 'utf8'),
);
