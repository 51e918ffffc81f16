import { request as httpRequest, type IncomingHttpHeaders, type OutgoingHttpHeaders } from 'node:http';

export interface HttpReply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
  /** The body was longer than `mostBytes`, and this is its start. */
  isCut: boolean;
}

export interface PostOptions {
  headers: OutgoingHttpHeaders;
  signal: AbortSignal;
  timeoutMs: number;
  mostBytes: number;
}

/**
 * One POST over Node's keep-alive agents, at a fraction of the CPU that `fetch` takes. It follows no redirect.
 * Once it has settled, the socket no longer reads `body`, so the caller may free it.
 */
export async function httpPost(
  url: URL,
  body: Buffer | string,
  { headers, signal, timeoutMs, mostBytes }: PostOptions,
): Promise<HttpReply> {
  const send = url.protocol === 'https:' ? (await import('node:https')).request : httpRequest;
  const { promise, resolve, reject } = Promise.withResolvers<HttpReply>();
  signal.throwIfAborted();
  const request = send(url, { method: 'POST', headers }, (response) => {
    const chunks: Buffer[] = [];
    let length = 0;
    const finish = (isCut: boolean): void =>
      resolve({ status: response.statusCode!, headers: response.headers, body: Buffer.concat(chunks), isCut });
    response.on('data', (chunk: Buffer) => {
      if ((length += chunk.length) <= mostBytes) return void chunks.push(chunk);
      finish(true);
      request.destroy();
    });
    response.on('error', reject);
    response.on('end', () => {
      // A server may answer before it has read the body. What it has accepted is still sent whole.
      if (request.writableFinished || response.statusCode! >= 300) finish(false);
      else request.once('finish', () => finish(false)).once('close', () => finish(false));
    });
  });
  const giveUp = (): void => void request.destroy(Object.assign(new Error('Timed out'), { code: 'ETIMEDOUT' }));
  const timer = setTimeout(giveUp, timeoutMs);
  signal.addEventListener('abort', giveUp);
  request.on('error', reject).end(body);
  try {
    return await promise;
  } finally {
    if (!request.writableFinished) request.destroy();
    clearTimeout(timer);
    signal.removeEventListener('abort', giveUp);
  }
}
