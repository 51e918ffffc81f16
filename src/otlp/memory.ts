import { performance } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const MIB = 2 ** 20;
/** Both halves. Left alone it grows to 128 MB on a large machine, and no flag caps it once the process runs. */
const YOUNG_GENERATION_BYTES = 16 * MIB;
/**
 * How far the old generation may grow between full collections, which on a large machine is otherwise 300%.
 * Memory is spent to save CPU only while the thread has little to spare.
 */
const GROWTH_PERCENT = { usual: 50, busy: 100 };
const BUSY_FROM = 0.6;
/** A buffer this large outlives the young collections that it prompts. */
const LARGE_BUFFER_BYTES = 6 * MIB;
/** Small enough to be allocated among ordinary young objects. */
const BALLAST_BYTES = 64 * 1024;

const FLAGS = [
  '--expose-gc',
  // Young collections are small here, so sharing them among threads costs more than it saves.
  '--no-parallel-scavenge',
  '--no-concurrent-array-buffer-sweeping',
  // Nothing that loading leaves behind is a reason to grow.
  '--semi-space-growth-factor=1',
  // Optimising the HTTP parser behind `fetch` takes 15 MB, which is never given back.
  '--no-wasm-tier-up',
  '--no-wasm-dynamic-tiering',
  // A class with no instance alive between two batches would otherwise lose its optimised code at each full collection.
  '--retain-maps-for-n-gc=1000',
];

let collect: NodeJS.GCFunction | undefined;
let unchargedBytes = 0;
let mayGrow = false;
/** Held so that the compiler cannot leave its allocation out. */
const ballast: unknown[] = [];

/** Fits V8's collector to a process whose garbage is mostly request buffers. */
export function tuneGarbageCollector(): void {
  for (const flag of FLAGS) setFlagsFromString(flag);
  collect = runInNewContext('gc');
  followLoad();
  // What loading left behind is given back at once, unless requests are already arriving.
  setTimeout(() => ballast.length === 0 && collect?.({ type: 'major', flavor: 'last-resort' }), 1000).unref();
}

function followLoad(): void {
  let since = performance.eventLoopUtilization();
  const allow = (percent: number): void => setFlagsFromString(`--heap-growing-percent=${percent}`);
  allow(GROWTH_PERCENT.usual);
  setInterval(() => {
    const { utilization } = performance.eventLoopUtilization(since);
    since = performance.eventLoopUtilization();
    allow(utilization < BUSY_FROM ? GROWTH_PERCENT.usual : GROWTH_PERCENT.busy);
  }, 1000).unref();
}

function capYoungGeneration(): void {
  const young = getHeapSpaceStatistics().find((space) => space.space_name === 'new_space');
  const isSmall = (young?.space_size ?? Infinity) * 1.5 < YOUNG_GENERATION_BYTES;
  if (isSmall !== mayGrow) setFlagsFromString(`--semi-space-growth-factor=${isSmall ? 2 : 1}`);
  mayGrow = isSmall;
}

/**
 * Counts a buffer that will soon be garbage. Does nothing in a process that has not called `tuneGarbageCollector`.
 *
 * Buffers lie outside the heap, so they do not prompt the cheap collection of young objects that would free them, and
 * V8 answers each 64 MB of them with a full one. So each is charged to the young generation, at half its size.
 * Asking for a collection would be simpler, but one that was asked for also throws optimised code away.
 */
export function noteBuffer(bytes: number): void {
  if (!collect) return;
  if (bytes >= LARGE_BUFFER_BYTES) return collect();
  unchargedBytes += bytes;
  if (unchargedBytes < 2 * BALLAST_BYTES) return;
  for (; unchargedBytes >= 2 * BALLAST_BYTES; unchargedBytes -= 2 * BALLAST_BYTES) {
    // oxlint-disable-next-line unicorn/no-new-array
    ballast[0] = new Array(BALLAST_BYTES / 8);
  }
  capYoungGeneration();
}

/** Moves zlib's output out of its engine's reach. Only a full collection frees an engine, and so all that it holds. */
export function takenFromZlib({ buffer, byteOffset, length }: Buffer): Buffer {
  const isShared = buffer.byteLength <= 2 * Buffer.poolSize;
  return Buffer.from(isShared ? buffer : (buffer as ArrayBuffer).transfer(), byteOffset, length);
}
