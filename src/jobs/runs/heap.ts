import { setFlagsFromString } from 'node:v8';

/**
 * Streaming rows makes short-lived garbage fast, and V8 answers by growing its young generation to 128 MB, which is
 * half of a run's memory and buys it little speed. This affects the whole process.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
}
