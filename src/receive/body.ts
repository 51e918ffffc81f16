import type { Readable } from 'node:stream';
import { TIMEOUTS } from '../net/listen.ts';
import { free } from '../otlp/buffers.ts';
import { Refusal, tooLarge } from './refusal.ts';

const SMALL_REQUEST_BYTES = 2 ** 20;
/** Memory reserved for small requests, so that a few large or slow senders cannot shut everyone out. */
const SMALL_REQUESTS_ROOM = 32 * 2 ** 20;
/** What a request and each piece of it take beyond their bytes. */
const OVERHEAD = { request: 4096, chunk: 256 };

/** Joins a body's chunks. The result can be freed, since it shares no memory with the transport. */
function join(chunks: Buffer[], size: number, ownsChunks: boolean): Buffer {
  const isOwn = (chunk: Buffer): boolean => ownsChunks && chunk.buffer.byteLength === chunk.length;
  if (chunks.length === 1 && isOwn(chunks[0]!)) return chunks[0]!;
  const body = Buffer.concat(chunks, size);
  for (const chunk of chunks) if (isOwn(chunk)) free(chunk);
  return body;
}

/** Reads request bodies, with limits on the size and time of each, and on all that are in memory at once. */
export class BodyReader {
  readonly #maxBytes: number;
  readonly #room: number;
  #held = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
    this.#room = Math.max(maxBytes * 1.5, 32 * 2 ** 20);
  }

  /**
   * Hands the body to `use`, and counts it as held until that is done. `use` is not called where the sender went away.
   * `framing` is how many of the bytes are the transport's own, and `stated` is the length that was announced.
   * `ownsChunks` says that the transport hands over copies, and never looks at them again.
   */
  async read(
    stream: Readable,
    { stated = 0, framing = 0, ownsChunks = false }: { stated?: number; framing?: number; ownsChunks?: boolean },
    use: (body: Buffer) => Promise<void>,
  ): Promise<void> {
    if (stated > this.#maxBytes) throw tooLarge(this.#maxBytes);
    const chunks: Buffer[] = [];
    const deadline = Date.now() + TIMEOUTS.requestTimeout;
    let size = 0;
    let held = 0;
    const { promise, resolve, reject } = Promise.withResolvers<boolean>();
    const giveUp = (): void => reject(new Refusal('too_slow', 'The request did not arrive in time.'));
    const silence = setTimeout(giveUp, TIMEOUTS.headersTimeout);
    const hold = (bytes: number): void => {
      held += bytes;
      this.#held += bytes;
      const room = this.#room + (Math.max(size, stated) <= SMALL_REQUEST_BYTES ? SMALL_REQUESTS_ROOM : 0);
      if (this.#held > room) reject(new Refusal('unavailable', 'Too many large requests are arriving at once.'));
    };
    const onData = (chunk: Buffer): void => {
      chunks.push(chunk);
      size += chunk.length;
      if (size - framing > this.#maxBytes) reject(tooLarge(this.#maxBytes));
      else if (Date.now() > deadline) giveUp();
      hold(chunk.length + OVERHEAD.chunk);
      silence.refresh();
    };
    hold(OVERHEAD.request);
    stream.on('data', onData);
    stream.on('end', () => resolve(true));
    stream.on('close', () => resolve(false));
    try {
      if (await promise) await use(join(chunks.splice(0), size, ownsChunks));
    } finally {
      // The rest of a refused body is read and thrown away, so that the sender gets to see the answer.
      stream.off('data', onData);
      clearTimeout(silence);
      chunks.length = 0;
      this.#held -= held;
    }
  }
}
