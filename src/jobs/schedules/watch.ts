import { stat } from 'node:fs/promises';

const EVERY_MS = 300;

async function signatureOf(file: string): Promise<string> {
  const found = await stat(file, { bigint: true }).catch(() => undefined);
  return found ? `${file} ${found.ino} ${found.size} ${found.mtimeNs} ${found.ctimeNs}` : file;
}

/**
 * Calls `onChange` when `files()` have changed and then stayed the same for a moment, so never in the middle of a save.
 * It polls by path, because a watch on a file stops working when an editor replaces it or Kubernetes swaps a link above
 * it. Changes before `since` are not reported. Returns a function that stops watching.
 */
export function watchFiles(files: () => string[], since: number, onChange: () => Promise<void>): () => void {
  const read = async (): Promise<string> => (await Promise.all(files().map(signatureOf))).join('\n');
  const isUntouched = async (file: string): Promise<boolean> =>
    ((await stat(file).catch(() => undefined))?.ctimeMs ?? 0) < since;
  let applied: string | undefined;
  let seen: string | undefined;
  let isStopped = false;

  async function poll(): Promise<void> {
    const current = await read();
    if (seen === undefined && (await Promise.all(files().map(isUntouched))).every(Boolean)) applied = current;
    if (current === seen && current !== applied && !isStopped) {
      applied = current;
      await onChange();
    }
    seen = current;
    if (!isStopped) setTimeout(() => void poll(), EVERY_MS).unref();
  }
  void poll();
  return () => void (isStopped = true);
}
