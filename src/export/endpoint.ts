import type { OutgoingHttpHeaders } from 'node:http';
import { promisify } from 'node:util';
import { gzip, gzipSync } from 'node:zlib';
import { certificateFix } from '../net/certificate.ts';
import { httpPost, type HttpReply } from '../net/http-post.ts';
import { retryAfterMs } from '../net/retry.ts';
import type { TokenSource } from '../net/token.ts';
import { UserError } from '../model/errors.ts';
import { takenFromZlib } from '../otlp/buffers.ts';
import type { Failure } from './destination.ts';

/**
 * Smaller bodies are compressed on this thread. They take under 4 ms, and using the thread pool costs a fifth more CPU.
 */
const GZIP_ON_THREAD_BYTES = 2 ** 20;
const MAX_REDIRECTS = 10;
const MAX_RESPONSE_BYTES = 4 * 2 ** 20;

export interface EndpointOptions {
  url: URL;
  headers: OutgoingHttpHeaders;
  timeoutMs: number;
  token: TokenSource | undefined;
  /** A redirect takes the token and the prompts with it, so each destination says where they may go. */
  mayRedirect(from: URL, to: URL): boolean;
}

const gzipOffThread = promisify(gzip);

/** Level 1 takes under half of the default's CPU. The output usually fits one chunk, which saves a copy. */
export async function compress(bytes: Buffer): Promise<Buffer> {
  const options = { level: 1, chunkSize: Math.max(bytes.length >> 2, 1024) };
  return bytes.length <= GZIP_ON_THREAD_BYTES ? takenFromZlib(gzipSync(bytes, options)) : gzipOffThread(bytes, options);
}

/** One URL that takes POST requests, over Node's keep-alive agents. */
export class Endpoint {
  readonly #options: EndpointOptions;
  #url: URL;

  constructor(options: EndpointOptions) {
    this.#options = options;
    this.#url = options.url;
  }

  /** Gives the response that ends the redirects, or why there was none. */
  async post(body: Buffer, abort: AbortSignal): Promise<HttpReply | Failure> {
    const { token, headers, timeoutMs } = this.#options;
    let url = this.#url;
    try {
      const allHeaders = token ? { ...headers, authorization: `Bearer ${await token()}` } : headers;
      const options = { headers: allHeaders, signal: abort, timeoutMs, mostBytes: MAX_RESPONSE_BYTES };
      for (let redirects = 0; ; redirects++) {
        const response = await httpPost(url, body, options);
        if (response.status !== 307 && response.status !== 308) {
          if (response.status === 401 || response.status === 403) token?.forget();
          // A redirect is remembered only while it leads to success.
          this.#url = response.status < 300 ? url : this.#options.url;
          return response;
        }
        const target = URL.parse(response.headers.location ?? '', url);
        if (!target || redirects === MAX_REDIRECTS || !this.#options.mayRedirect(url, target)) {
          const where = redirects === MAX_REDIRECTS ? 'in a loop' : `to ${target?.origin}, which is not trusted`;
          return this.failure('misconfigured', `redirects ${where}`, 'Configure the final URL, if it is right.');
        }
        url = target;
      }
    } catch (error) {
      this.#url = this.#options.url;
      if (error instanceof UserError) return { kind: 'misconfigured', problem: error.message, fix: error.suggestion! };
      const cause = (error as NodeJS.ErrnoException).code ?? 'no reply';
      const fix = certificateFix(cause) ?? 'Check the URL, the network and the server.';
      return this.failure('unavailable', `did not answer (${cause})`, fix);
    }
  }

  /** Names the origin alone, since a path or query can hold a key. */
  failure(kind: Failure['kind'], what: string, fix: string): Failure {
    return { kind, problem: `${this.#options.url.origin} ${what}.`, fix };
  }

  /** Classifies a failed response by its status. */
  failureOf({ status, headers }: HttpReply): Failure {
    const waitMs = retryAfterMs(headers);
    const [kind, meaning, fix] = meaningOf(status);
    const isAskedToWait = kind === 'unavailable' && waitMs !== undefined;
    return {
      ...this.failure(isAskedToWait ? 'throttled' : kind, `answered ${status}: ${meaning}`, fix),
      status,
      waitMs,
    };
  }
}

/** A sign-in page or a web app's catch-all route answers 200 to anything, and stores nothing. */
export function isWebPage({ headers }: HttpReply): boolean {
  return headers['content-type']?.startsWith('text/html') ?? false;
}

export function meaningOf(status: number): [kind: Failure['kind'], meaning: string, fix: string] {
  if (status === 400 || status === 422) return ['refused', 'refused', 'Check the URL and the key.'];
  if (status === 413) return ['too_large', 'too large', "Raise the server's request size limit."];
  if (status === 429) return ['throttled', 'throttled', "Raise the server's rate limit, or send less."];
  if (status === 402 || status === 439) return ['throttled', 'the daily cap is reached', 'Raise the daily cap.'];
  if (status === 401 || status === 403) {
    const fix = 'Check headers or auth. In Azure the identity needs the role Monitoring Metrics Publisher.';
    return ['misconfigured', 'not authorised', fix];
  }
  if (status === 408 || status >= 500) return ['unavailable', 'unavailable', "Look in the server's own logs."];
  return ['misconfigured', 'not an ingestion endpoint', 'Check the URL.'];
}
