import { LRUCache } from 'lru-cache';
import { RESULT_ID, type Attributes } from '../../model/attributes.ts';
import type { Signal } from '../../model/log.ts';
import { decodeLogs, decodeSpans } from '../../otlp/decode.ts';
import { envelope, sourceOf, type Source } from './envelope.ts';
import { CONTENT_BYTES, field, properties, timeText } from './fields.ts';
import { logEnvelope } from './logs.ts';
import { MetricReader, type Aggregate } from './metric-points.ts';
import { spanEnvelope, spanEventEnvelope } from './spans.ts';

/** The service is reported to take 1,258,291 bytes. */
const ITEM_BYTES = 1_000_000;
const SHORTEST_VALUE_BYTES = 64;
const RESOURCE_REPEAT_MS = 60_000;

/** One envelope, and where it came from. */
export interface Item {
  /** A line of JSON. */
  text: string;
  /** The place in the OTLP request of its span, log record or metric; -1 where it has none. */
  record: number;
  /** 1 where it stands for a span, log record or point; 0 for a span's event or a resource's description. */
  weight: 0 | 1;
}

/** Lowers the limit on values until the envelope fits, so that the longest content gives way first. */
function fitted(write: (valueBytes: number) => string): string {
  for (let valueBytes = CONTENT_BYTES; ; valueBytes >>= 1) {
    const text = write(valueBytes);
    if (text.length * 3 <= ITEM_BYTES || Buffer.byteLength(text) <= ITEM_BYTES) return text;
    if (valueBytes === SHORTEST_VALUE_BYTES) return text;
  }
}

function metricEnvelope(
  source: Source,
  name: string,
  time: bigint,
  aggregate: Aggregate,
  attributes: Attributes,
): string {
  const { value, count, min, max } = aggregate;
  const extremes = (Number.isFinite(min) ? `,"min":${min}` : '') + (Number.isFinite(max) ? `,"max":${max}` : '');
  const metric = `,"metrics":[{"kind":"Aggregation"${field('name', name, 1024)},"value":${value},"count":${count}${extremes}}]`;
  return fitted((valueBytes) =>
    envelope('Metric', source, timeText(time), '', metric + properties(attributes, valueBytes)),
  );
}

/** OTLP requests to envelopes. It remembers metric totals, so requests must come once each and in order. */
export class Mapper {
  readonly #instrumentationKey: string;
  readonly #described = new LRUCache<string, true>({
    maxSize: 2 ** 20,
    sizeCalculation: (_value, key) => key.length,
    ttl: RESOURCE_REPEAT_MS,
  });
  #metrics: MetricReader | undefined;

  constructor(instrumentationKey: string) {
    this.#instrumentationKey = instrumentationKey;
  }

  map(signal: Signal, bytes: Buffer): Item[] {
    const items: Item[] = [];
    const descriptions: Item[] = [];
    let resource: Attributes | undefined;
    let source!: Source;
    const enter = (record: { resource: Attributes; attributes: Attributes }): void => {
      if (record.resource === resource) return;
      resource = record.resource;
      source = sourceOf(resource, this.#instrumentationKey);
      if (record.attributes[RESULT_ID] === undefined) descriptions.push(...this.#describe(resource, source));
    };

    if (signal === 'traces') {
      decodeSpans(bytes).forEach((span, record) => {
        enter(span);
        items.push({ text: fitted((limit) => spanEnvelope(span, source, limit)), record, weight: 1 });
        for (const event of span.events) {
          items.push({ text: fitted((limit) => spanEventEnvelope(span, event, source, limit)), record, weight: 0 });
        }
      });
    } else if (signal === 'logs') {
      decodeLogs(bytes).forEach((log, record) => {
        enter(log);
        items.push({ text: fitted((limit) => logEnvelope(log, source, limit)), record, weight: 1 });
      });
    } else {
      for (const point of (this.#metrics ??= new MetricReader()).read(bytes)) {
        if (!point.aggregate) continue;
        enter(point);
        const text = metricEnvelope(source, point.name, point.time, point.aggregate, point.attributes);
        items.push({ text, record: point.metricIndex, weight: 1 });
      }
    }
    return items.concat(descriptions);
  }

  probe(): Item {
    const source = sourceOf({ 'service.name': 'turnmark' }, this.#instrumentationKey);
    return { text: metricEnvelope(source, 'turnmark.probe', 0n, { value: 1, count: 1 }, {}), record: -1, weight: 0 };
  }

  /** Resource attributes travel as a metric, as Microsoft's SDKs send them, rather than being paid for on every row. */
  #describe(resource: Attributes, source: Source): Item[] {
    const key = JSON.stringify(resource);
    if (key === '{}' || this.#described.has(key)) return [];
    this.#described.set(key, true);
    return [
      { text: metricEnvelope(source, '_OTELRESOURCE_', 0n, { value: 1, count: 1 }, resource), record: -1, weight: 0 },
    ];
  }
}
