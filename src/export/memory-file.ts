import { readFile, rename, writeFile } from 'node:fs/promises';
import type { Memory } from './destination.ts';

export const FORGOTTEN: Memory = Buffer.alloc(0);

/** Reads the saved state and empties the file, so that a crash cannot leave outdated state behind. */
export async function takeMemory(file: string): Promise<Memory> {
  const memory = await readFile(file).catch(() => undefined);
  return writeFile(file, '', { mode: 0o600, flush: true }).then(
    () => memory,
    () => FORGOTTEN,
  );
}

export async function leaveMemory(file: string, memory: Buffer): Promise<void> {
  await writeFile(`${file}.new`, memory, { mode: 0o600, flush: true });
  await rename(`${file}.new`, file);
}
