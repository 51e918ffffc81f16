import { brotliDecompressSync, constants, zstdCompressSync, zstdDecompressSync } from 'node:zlib';
import type { Payload } from '../../model/log.ts';
import { takenFromZlib } from '../../otlp/buffers.ts';
import { createPayload, type PayloadSource } from '../../otlp/payload.ts';

/** Below this, setting up the compressor costs more than it saves. */
const LEAST_PACKED_BYTES = 8 * 1024;
/** From this compression ratio on, compressing takes less CPU than writing the bytes that it saves. */
const PAYING_RATIO = 4;
/** After a request compresses worse than that, this many are stored uncompressed before the next try. */
const REQUESTS_BETWEEN_TRIES = 64;
const FASTEST = { [constants.ZSTD_c_compressionLevel]: 1 };
/** Every Zstandard frame begins with it. What 0.1.0 compressed is Brotli, and never does. */
const ZSTD_MAGIC = 0xfd2fb528;

/** A payload as the log stores it. */
export interface Packed extends Pick<Payload, 'signal' | 'origin' | 'items'> {
  gzipped: number;
  /** The blob's length before the log compressed it. Null where it did not. */
  unpackedSize: number | null;
  blob: Uint8Array;
}

/** Compresses where that saves CPU as well as disk: results always, and requests while their prompts repeat enough. */
export class Packer {
  #requestsUntilTry = 0;

  pack({ signal, origin, items, gzipped, bytes }: Omit<PayloadSource, 'plain'>): Packed {
    const packed: Packed = { signal, origin, items, gzipped: Number(gzipped), unpackedSize: null, blob: bytes };
    if (gzipped || bytes.length < LEAST_PACKED_BYTES) return packed;
    if (origin === 'app' && this.#requestsUntilTry-- > 0) return packed;
    const chunkSize = Math.ceil(bytes.length / PAYING_RATIO);
    const blob = takenFromZlib(zstdCompressSync(bytes, { params: FASTEST, chunkSize }));
    if (origin === 'app') this.#requestsUntilTry = blob.length > chunkSize ? REQUESTS_BETWEEN_TRIES : 0;
    return blob.length < bytes.length ? { ...packed, blob, unpackedSize: bytes.length } : packed;
  }
}

/** `blob` becomes the payload's own. */
export function unpack({ signal, origin, items, gzipped, unpackedSize: size, blob }: Packed): Payload {
  const bytes = Buffer.from(blob.buffer, blob.byteOffset, blob.byteLength);
  const inflate = (stored: Buffer): Buffer => {
    const decompress = stored.readUInt32LE() === ZSTD_MAGIC ? zstdDecompressSync : brotliDecompressSync;
    return takenFromZlib(decompress(stored, { chunkSize: size! + 1 }));
  };
  const packed = size === null ? undefined : { size, inflate };
  return createPayload({ signal, origin, items, gzipped: gzipped === 1, bytes, packed, isOwned: true });
}
