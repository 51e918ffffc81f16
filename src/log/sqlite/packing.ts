import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import type { Payload } from '../../model/log.ts';
import { noteBuffer, takenFromZlib } from '../../otlp/memory.ts';
import { createPayload } from '../../otlp/payload.ts';

/** Below the least, setting up the compressor costs more than it saves. Above the most, it would hold the thread up. */
const PACKED_BYTES = { least: 8 * 1024, most: 4 * 2 ** 20 };
/** Compressing takes time by the bytes that come out, and from this ratio on less than writing the rest would. */
const PAYING_RATIO = 4;
/** After a request that fell short of it, this many are stored as they are before the next try. */
const REQUESTS_BETWEEN_TRIES = 64;
const FASTEST = { [constants.BROTLI_PARAM_QUALITY]: 0, [constants.BROTLI_PARAM_LGWIN]: 18 };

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

  /** `willBeReadBack` says that a reader is too far behind to get it from memory, and so would have to inflate it. */
  pack(
    { signal, origin, items, gzipped, bytes }: Omit<Payload, 'plain' | 'plainSize'>,
    willBeReadBack: boolean,
  ): Packed {
    const packed: Packed = { signal, origin, items, gzipped: Number(gzipped), unpackedSize: null, blob: bytes };
    if (gzipped || bytes.length < PACKED_BYTES.least || bytes.length > PACKED_BYTES.most) return packed;
    if (origin === 'app' && (willBeReadBack || this.#requestsUntilTry-- > 0)) return packed;
    const chunkSize = Math.ceil(bytes.length / PAYING_RATIO);
    const blob = takenFromZlib(brotliCompressSync(bytes, { params: FASTEST, chunkSize }));
    if (origin === 'app') this.#requestsUntilTry = blob.length > chunkSize ? REQUESTS_BETWEEN_TRIES : 0;
    return blob.length < bytes.length ? { ...packed, blob, unpackedSize: bytes.length } : packed;
  }
}

/** Inflates on first use, so that a reader which passes over results pays nothing for them. */
export function unpack({ signal, origin, items, gzipped, unpackedSize, blob }: Packed): Payload {
  if (unpackedSize === null) {
    const bytes = Buffer.from(blob.buffer, blob.byteOffset, blob.byteLength);
    return createPayload({ signal, origin, items, gzipped: gzipped === 1, bytes });
  }
  let inflated: Buffer | undefined;
  const plain = (): Buffer => {
    if (!inflated) noteBuffer(unpackedSize);
    return (inflated ??= takenFromZlib(brotliDecompressSync(blob, { chunkSize: unpackedSize + 1 })));
  };
  return {
    signal,
    origin,
    items,
    gzipped: false,
    plainSize: unpackedSize,
    plain,
    get bytes() {
      return plain();
    },
  };
}
