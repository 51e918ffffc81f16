// V8 counts a buffer against the heap's limit until it is collected. Left to the collector, request buffers would cause
// a full collection every few dozen requests, so those whose last use is known are freed by hand.

/** Node cuts smaller buffers from a pool that they share. */
export const isPooled = ({ buffer }: Uint8Array): boolean => buffer.byteLength <= 2 * Buffer.poolSize;

/** Frees the whole allocation that `bytes` lies in. The caller must own it, and no write may still be reading it. */
export function free(bytes: Uint8Array): void {
  if (!isPooled(bytes)) (bytes.buffer as ArrayBuffer).transfer(0);
}

/**
 * Detaches zlib's output from its engine. Only a full collection frees an engine, which would keep the output alive
 * too.
 */
export function takenFromZlib(output: Buffer): Buffer {
  const { buffer, byteOffset, length } = output;
  return isPooled(output) ? output : Buffer.from((buffer as ArrayBuffer).transfer(), byteOffset, length);
}
