import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const SWEEP_EVERY_BYTES = 6 * 2 ** 20;

const FLAGS = [
  '--expose-gc',
  // Young collections are small here, so sharing them among threads costs more than it saves.
  '--no-parallel-scavenge',
  '--no-concurrent-array-buffer-sweeping',
  // On a large machine the young generation would otherwise grow to 64 MB.
  '--semi-space-growth-factor=1',
  // Likewise the old one, to four times what is in use.
  '--heap-growing-percent=90',
  // A class with no instance alive between two batches would otherwise lose its optimised code at each full collection.
  '--retain-maps-for-n-gc=1000',
];

let collect: NodeJS.GCFunction | undefined;
let unsweptBytes = 0;

/**
 * Fits V8's collector to a process whose garbage is mostly request buffers.
 *
 * Buffers lie outside the heap, so they do not prompt the cheap collection of young objects that would free them.
 * Left alone, V8 answers each 64 MB of them with a full collection, which takes half of the sidecar's CPU under load.
 */
export function tuneGarbageCollector(): void {
  for (const flag of FLAGS) setFlagsFromString(flag);
  collect = runInNewContext('gc');
  // What loading left behind is given back at once, unless requests are already arriving.
  setTimeout(() => unsweptBytes === 0 && collect?.({ type: 'major', flavor: 'last-resort' }), 1000).unref();
}

/** Counts a buffer that will soon be garbage. Does nothing in a process that has not called `tuneGarbageCollector`. */
export function noteBuffer(bytes: number): void {
  unsweptBytes += bytes;
  if (unsweptBytes < SWEEP_EVERY_BYTES) return;
  unsweptBytes = 0;
  // Buffers this large each prompt a sweep while the last is still in use, which ages it beyond a young collection.
  if (bytes >= SWEEP_EVERY_BYTES) collect?.();
  else collect?.({ type: 'minor' });
}
