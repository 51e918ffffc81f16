import type { IncomingMessage } from 'node:http';
import { Refusal, tooLarge } from './intake.ts';

/** Reads request bodies, with a limit on each and on all that are arriving at once. */
export class BodyReader {
  readonly #maxBytes: number;
  #heldBytes = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** Gives undefined where the sender went away. */
  async read(request: IncomingMessage): Promise<Buffer | undefined> {
    if (Number(request.headers['content-length']) > this.#maxBytes) throw tooLarge(this.#maxBytes);
    const chunks: Buffer[] = [];
    let size = 0;
    const { promise, resolve, reject } = Promise.withResolvers<Buffer | undefined>();
    const onData = (chunk: Buffer): void => {
      chunks.push(chunk);
      size += chunk.length;
      this.#heldBytes += chunk.length;
      if (size > this.#maxBytes) reject(tooLarge(this.#maxBytes));
      else if (this.#heldBytes > Math.max(this.#maxBytes * 1.5, 32 * 2 ** 20)) {
        reject(new Refusal('unavailable', 'Too many large requests are arriving at once.'));
      }
    };
    request.on('data', onData);
    request.on('end', () => resolve(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)));
    request.on('close', () => resolve(undefined));
    try {
      return await promise;
    } finally {
      // The rest of a refused body is read and thrown away, so that the sender gets to see the answer.
      request.off('data', onData);
      chunks.length = 0;
      this.#heldBytes -= size;
    }
  }
}
