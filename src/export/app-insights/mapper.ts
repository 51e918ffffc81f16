import { LRUCache } from 'lru-cache';
import { RESULT_ID, type Attributes } from '../../model/attributes.ts';
import type { Signal } from '../../model/log.ts';
import { decodeLogs, decodeSpans } from '../../otlp/decode.ts';
import type { Memory } from '../destination.ts';
import { sourceOf } from './common.ts';
import { warnIfFromDistro } from './distro-warning.ts';
import { EnvelopeWriter } from './envelope-writer.ts';
import type { Piece } from './json-writer.ts';
import { writeLog } from './logs.ts';
import { MetricReader, type Aggregate } from './metric-points.ts';
import { writeSpan, writeSpanEvent } from './spans.ts';

const RESOURCE_REPEAT_MS = 60_000;
const ONCE: Aggregate = { value: 1, count: 1 };
const NOW = 0n;

/** One envelope: a line of JSON in `bytes`, which it shares with its neighbours. */
export interface Item {
  bytes: Buffer;
  start: number;
  end: number;
  /** The index in the OTLP request of the envelope's span, log record or metric, or -1 if it has none. */
  record: number;
  /** 1 where it stands for a span, log record or point; 0 for a span's event or a resource's description. */
  weight: 0 | 1;
}

type Add = (record: number, weight: 0 | 1, write: () => void) => void;

function collect(expectedBytes: number, fill: (out: EnvelopeWriter, add: Add) => void): Item[] {
  const out = new EnvelopeWriter(expectedBytes);
  const items: Item[] = [];
  const unfinished = out.finish();
  fill(out, (record, weight, write) => {
    const start = out.length;
    out.fitted(write);
    items.push({ bytes: unfinished, start, end: out.length, record, weight });
  });
  const bytes = out.finish();
  for (const item of items) item.bytes = bytes;
  return items;
}

function writeMetric(
  out: EnvelopeWriter,
  source: Piece,
  { name, time, attributes }: { name: string; time: bigint; attributes: Attributes },
  { value, count, min, max }: Aggregate,
): void {
  out.open('Metric', source, time).data('Metric').literal('"metrics":[{"kind":"Aggregation",');
  out.field('name', name, 1024).scalar('value', value).scalar('count', count).scalar('min', min).scalar('max', max);
  out.closeObject().literal('],').close(attributes);
}

/** OTLP requests to envelopes. It remembers metric totals, so requests must come once each and in order. */
export class Mapper {
  readonly #exporter: string;
  readonly #instrumentationKey: string;
  /** By the resource's JSON. When an entry expires, the resource is described again. */
  readonly #sources = new LRUCache<string, { piece: Piece; isDescribed: boolean }>({
    maxSize: 2 ** 20,
    sizeCalculation: ({ piece }, key) => key.length + piece.length,
    ttl: RESOURCE_REPEAT_MS,
  });
  readonly metrics: MetricReader;

  constructor(instrumentationKey: string, memory?: Memory, exporter: string = 'app_insights') {
    this.#exporter = exporter;
    this.metrics = new MetricReader(memory);
    this.#instrumentationKey = instrumentationKey;
  }

  map(signal: Signal, bytes: Buffer): Item[] {
    return collect(bytes.length * 2 + 16_384, (out, add) => {
      const undescribed = new Map<Attributes, Piece>();
      let resource: Attributes | undefined;
      let source!: Piece;
      const enter = (record: { resource: Attributes; attributes: Attributes }): void => {
        if (record.resource === resource) return;
        resource = record.resource;
        const known = this.#sourceOf(resource);
        source = known.piece;
        if (known.isDescribed || record.attributes[RESULT_ID] !== undefined) return;
        known.isDescribed = true;
        undescribed.set(resource, source);
      };

      if (signal === 'traces') {
        const spans = decodeSpans(bytes);
        warnIfFromDistro(spans, this.#exporter);
        spans.forEach((span, record) => {
          enter(span);
          add(record, 1, () => writeSpan(out, source, span));
          for (const event of span.events) add(record, 0, () => writeSpanEvent(out, source, span, event));
        });
      } else if (signal === 'logs') {
        decodeLogs(bytes).forEach((log, record) => {
          enter(log);
          add(record, 1, () => writeLog(out, source, log));
        });
      } else {
        for (const point of this.metrics.read(bytes)) {
          const { aggregate } = point;
          if (!aggregate) continue;
          enter(point);
          add(point.metricIndex, 1, () => writeMetric(out, source, point, aggregate));
        }
      }
      // Resource attributes travel as a metric, as Microsoft's SDKs send them, rather than being paid for on every row.
      for (const [attributes, piece] of undescribed) {
        add(-1, 0, () => writeMetric(out, piece, { name: '_OTELRESOURCE_', time: NOW, attributes }, ONCE));
      }
    });
  }

  probe(): Item[] {
    const source = sourceOf({ 'service.name': 'turnmark' }, this.#instrumentationKey);
    const metric = { name: 'turnmark.probe', time: NOW, attributes: {} };
    return collect(1024, (out, add) => add(-1, 0, () => writeMetric(out, source, metric, ONCE)));
  }

  #sourceOf(resource: Attributes): { piece: Piece; isDescribed: boolean } {
    const key = JSON.stringify(resource);
    let source = this.#sources.get(key);
    if (!source) {
      source = { piece: sourceOf(resource, this.#instrumentationKey), isDescribed: key === '{}' };
      this.#sources.set(key, source);
    }
    return source;
  }
}
