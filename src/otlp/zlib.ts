/** Moves zlib's output out of its engine's reach. Only a full collection frees an engine, and so all that it holds. */
export function takenFromZlib({ buffer, byteOffset, length }: Buffer): Buffer {
  const isShared = buffer.byteLength <= 2 * Buffer.poolSize;
  return Buffer.from(isShared ? buffer : (buffer as ArrayBuffer).transfer(), byteOffset, length);
}
