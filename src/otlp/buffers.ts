/**
 * Detaches zlib's output from its engine. Only a full collection frees an engine, which would keep the output alive
 * too.
 */
export function takenFromZlib({ buffer, byteOffset, length }: Buffer): Buffer {
  const isShared = buffer.byteLength <= 2 * Buffer.poolSize;
  return Buffer.from(isShared ? buffer : (buffer as ArrayBuffer).transfer(), byteOffset, length);
}
