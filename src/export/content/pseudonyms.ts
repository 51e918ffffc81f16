import { createHmac, randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

/** Gives a stable stand-in for a value that must not be exported, so that equal values can still be joined. */
export type Pseudonym = (value: string | Buffer) => string;

const KEY_BYTES = 32;

/** Rows from before and after a restart must still join, so the key is kept. */
async function keptKey(dataDir: string): Promise<Buffer> {
  const file = join(dataDir, 'hash-key');
  const kept = await readFile(file).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
  });
  if (kept?.length === KEY_BYTES) return kept;
  const key = randomBytes(KEY_BYTES);
  await writeFile(file, key, { mode: 0o600, flush: true });
  return key;
}

/** The hash is keyed, since a plain hash of a phone number is undone by trying every number. */
export async function openPseudonyms(configuredKey: string | undefined, dataDir: string): Promise<Pseudonym> {
  const key = configuredKey ?? (await keptKey(dataDir));
  return (value) => createHmac('sha256', key).update(value).digest('hex').slice(0, 16);
}
