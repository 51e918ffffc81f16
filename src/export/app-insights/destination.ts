import { retryAfterMs } from '../../net/retry.ts';
import { tokenSource } from '../../net/token.ts';
import { parseConnectionString } from '../../config/connection-string.ts';
import type { ExporterConfig } from '../../config/sections/exporters.ts';
import { isObject, tryParseJson } from '../../model/json.ts';
import type { Payload } from '../../model/log.ts';
import { HOUR_MS } from '../../model/time.ts';
import { checkedPayload } from '../../otlp/payload.ts';
import { splitRequest } from '../../otlp/split.ts';
import type { Destination, DropReason, Loss, Memory, ExportRequest, Reply } from '../destination.ts';
import type { HttpReply } from '../../net/http-post.ts';
import { compress, Endpoint, isWebPage, meaningOf } from '../endpoint.ts';
import { Mapper, type Item } from './mapper.ts';

const MAX_AGE_MS = 48 * HOUR_MS;
/** With the shortest envelopes this is far below the limit of 64,000 items. */
const REQUEST_BYTES = 3 * 2 ** 20;

const CLOUDS = [
  ['.monitor.azure.com', '.services.visualstudio.com', '.applicationinsights.azure.com'],
  ['.monitor.azure.us', '.applicationinsights.azure.us'],
  ['.monitor.azure.cn', '.applicationinsights.azure.cn'],
];

export function mayRedirect(from: URL, to: URL): boolean {
  const isIn = (suffixes: string[], url: URL): boolean =>
    url.protocol === 'https:' && url.port === '' && suffixes.some((suffix) => url.hostname.endsWith(suffix));
  return from.origin === to.origin || CLOUDS.some((suffixes) => isIn(suffixes, from) && isIn(suffixes, to));
}

const weightOf = (items: Item[]): number => items.reduce((sum, item) => sum + item.weight, 0);

function recordsOf(payload: Payload, items: Item[]): Buffer {
  const records = new Set(items.map((item) => item.record));
  const parts = splitRequest(payload.signal, payload.plain(), (_traceId, index) => records.has(index));
  return parts.get(true) ?? Buffer.alloc(0);
}

function fateOf(item: Item, status: number, message: string): DropReason | 'again' {
  if (/sampled out/i.test(message)) return 'sampled_out';
  const [kind] = meaningOf(status);
  if (kind === 'too_large') return kind;
  if (kind === 'unavailable' || kind === 'throttled' || status === 401 || status === 403) return 'again';
  const time = Date.parse(/"time":"(.*?)"/.exec(item.bytes.toString('latin1', item.start, item.start + 160))![1]!);
  return Date.now() - time > MAX_AGE_MS ? 'too_old' : 'refused';
}

/** The items that a response names in its `errors`, by what is to become of them. */
function sortErrors(items: Item[], errors: unknown): Map<DropReason | 'again', Item[]> {
  const fates = new Map<Item, DropReason | 'again'>();
  for (const error of Array.isArray(errors) ? errors.filter(isObject) : []) {
    const item = items[Number(error.index)];
    if (item) fates.set(item, fateOf(item, Number(error.statusCode), String(error.message)));
  }
  return Map.groupBy(fates.keys(), (item) => fates.get(item)!);
}

/** Items are in the order in which they were written, so those without gaps need no copy. */
function bodyOf(items: Item[]): Buffer {
  const isUnbroken = items.every((item, index) => index === 0 || item.start === items[index - 1]!.end);
  if (isUnbroken) return items[0]!.bytes.subarray(items[0]!.start, items.at(-1)!.end);
  return Buffer.concat(items.map(({ bytes, start, end }) => bytes.subarray(start, end)));
}

export function openDestination(config: ExporterConfig<'app_insights'>, memory: Memory): Destination {
  const { instrumentationKey, trackUrl, scope } = parseConnectionString(config.connection_string);
  const isGzip = config.compression === 'gzip';
  const mapper = new Mapper(instrumentationKey, memory, config.name);
  const endpoint = new Endpoint({
    url: trackUrl,
    headers: {
      'user-agent': 'turnmark',
      'content-type': 'application/x-json-stream',
      ...(isGzip && { 'content-encoding': 'gzip' }),
    },
    timeoutMs: config.timeout,
    token: config.auth && tokenSource(config, scope),
    mayRedirect,
  });

  function replyTo(payload: Payload, items: Item[], response: HttpReply): Reply {
    const { status } = response;
    const parsed = tryParseJson(response.body.toString());
    const { itemsReceived, itemsAccepted, errors } = isObject(parsed) ? parsed : ({} as Record<string, unknown>);
    const fates = sortErrors(items, errors);
    const named = [...fates.values()].flat().length;
    const again = fates.get('again');
    const losses = [...fates].flatMap(([reason, lost]): Loss[] => {
      if (reason === 'again' || lost.every((item) => item.record < 0)) return [];
      return [{ reason, items: weightOf(lost), otlp: reason === 'sampled_out' ? undefined : recordsOf(payload, lost) }];
    });

    const isAllRefused = named === items.length && !again && !fates.has('sampled_out');
    if (isAllRefused && (status === 400 || status === 206))
      return { ...endpoint.failureOf({ ...response, status: 400 }), losses };
    if (status >= 300 || isWebPage(response)) return endpoint.failureOf(response);
    // The service answers 200 to input that it did not recognise, and a 206 is of no use without its list.
    const isUnread = typeof itemsReceived === 'number' && itemsReceived < items.length;
    if (isUnread || (status === 206 && named === 0 && itemsAccepted !== items.length)) {
      return endpoint.failure(
        'unavailable',
        'did not account for every item',
        'Check for a proxy that alters requests.',
      );
    }
    return {
      kind: 'accepted',
      losses,
      rest: again && requestOf(payload, again),
      waitMs: retryAfterMs(response.headers),
    };
  }

  function requestOf(payload: Payload, items: Item[]): ExportRequest {
    let body: Buffer | undefined;
    return {
      signal: payload.signal,
      items: weightOf(items),
      async send(abort) {
        body ??= isGzip ? await compress(bodyOf(items)) : bodyOf(items);
        const response = await endpoint.post(body, abort);
        return 'kind' in response ? response : replyTo(payload, items, response);
      },
      halves() {
        const middle = items.length >> 1;
        if (middle === 0) return undefined;
        return [requestOf(payload, items.slice(0, middle)), requestOf(payload, items.slice(middle))];
      },
      toOtlp: () => recordsOf(payload, items),
    };
  }

  return {
    signals: ['traces', 'logs', 'metrics'],
    hasOneAddress: true,
    pack(payload) {
      const requests: Item[][] = [];
      for (const item of mapper.map(payload.signal, payload.plain())) {
        const last = requests.at(-1);
        if (last && item.end - last[0]!.start <= REQUEST_BYTES) last.push(item);
        else requests.push([item]);
      }
      return requests.map((items) => requestOf(payload, items));
    },
    memory: () => mapper.metrics.memory(),
    probe: (signal, abort) => requestOf(checkedPayload(signal, Buffer.alloc(0)), mapper.probe()).send(abort),
  };
}
