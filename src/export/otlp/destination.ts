import { tokenSource } from '../../net/token.ts';
import type { ExporterConfig } from '../../config/sections/exporters.ts';
import { tryParseJson } from '../../model/json.ts';
import type { Payload, Signal } from '../../model/log.ts';
import { checkedPayload } from '../../otlp/payload.ts';
import { messageType } from '../../otlp/schema.ts';
import { splitRequest } from '../../otlp/split.ts';
import type { Destination, ExportRequest, Reply } from '../destination.ts';
import type { HttpReply } from '../../net/http-post.ts';
import { compress, Endpoint, isWebPage } from '../endpoint.ts';

type OtlpConfig = ExporterConfig<'otlp'>;

const SIGNALS: Signal[] = ['traces', 'logs', 'metrics'];

function urlOf(config: OtlpConfig, signal: Signal): URL | undefined {
  const own = config[`${signal}_endpoint`];
  if (own) return new URL(own);
  if (!config.endpoint) return undefined;
  const url = new URL(config.endpoint);
  url.pathname = `${url.pathname.replace(/\/+$/, '')}/v1/${signal}`;
  return url;
}

/** How many records a successful response says were rejected. An unreadable body counts as none. */
function rejectedIn({ headers, body }: HttpReply): number {
  if (body.length === 0) return 0;
  try {
    const reply = headers['content-type']?.includes('json')
      ? tryParseJson(body.toString())
      : messageType('ExportResponse').decode(body);
    const counts = Object.entries((reply as { partialSuccess?: object }).partialSuccess ?? {});
    return Number(counts.find(([key]) => key.startsWith('rejected'))?.[1]) || 0;
  } catch {
    return 0;
  }
}

function halvesOf(payload: Payload): Payload[] {
  const { signal } = payload;
  // Count the metrics themselves, because a metric is never split and `items` counts points.
  let count = 0;
  splitRequest(signal, payload.plain(), () => {
    count++;
  });
  const halves = splitRequest(signal, payload.plain(), (_traceId, index) => index < count / 2);
  return [...halves.values()].map((bytes) => checkedPayload(signal, bytes));
}

export function openDestination(config: OtlpConfig): Destination {
  const isGzip = config.compression === 'gzip';
  const options = {
    headers: {
      'user-agent': 'turnmark',
      ...config.headers,
      'content-type': 'application/x-protobuf',
      ...(isGzip && { 'content-encoding': 'gzip' }),
    },
    timeoutMs: config.timeout,
    token: config.auth && tokenSource(config, config.auth_scope),
    mayRedirect: (from: URL, to: URL) => from.origin === to.origin,
  };
  const endpoints = new Map<Signal, Endpoint>();
  for (const signal of SIGNALS) {
    const url = urlOf(config, signal);
    if (url) endpoints.set(signal, new Endpoint({ ...options, url }));
  }

  function requestOf(payload: Payload): ExportRequest {
    const { signal, items } = payload;
    const endpoint = endpoints.get(signal)!;
    let body = payload.gzipped === isGzip ? payload.bytes : undefined;
    return {
      signal,
      items,
      async send(abort): Promise<Reply> {
        body ??= isGzip ? await compress(payload.bytes) : payload.plain();
        const response = await endpoint.post(body, abort);
        if ('kind' in response) return response;
        if (response.status >= 300 || isWebPage(response)) return endpoint.failureOf(response);
        const rejected = Math.min(rejectedIn(response), items);
        return { kind: 'accepted', losses: rejected > 0 ? [{ reason: 'rejected_in_part', items: rejected }] : [] };
      },
      halves() {
        const [first, second] = halvesOf(payload);
        return first && second && [requestOf(first), requestOf(second)];
      },
      toOtlp: () => payload.plain(),
    };
  }

  const probe: Destination['probe'] = (signal, abort) => requestOf(checkedPayload(signal, Buffer.alloc(0))).send(abort);

  return {
    signals: [...endpoints.keys()],
    pack: (payload) => [requestOf(payload)],
    probe,
    // Many backends take only traces. But a URL that the user set for this very signal should work, so that is an
    // error.
    async lacks(signal, { status }, abort) {
      if (signal === 'traces' || config[`${signal}_endpoint`] || !(status === 404 || status === 405)) return false;
      return (await probe('traces', abort)).kind === 'accepted' && (await probe(signal, abort)).kind !== 'accepted';
    },
  };
}
