import { hash } from 'node:crypto';
import { deserialize, serialize } from 'node:v8';
import { LRUCache } from 'lru-cache';
import type { Attributes } from '../../model/attributes.ts';
import { canonicalJson } from '../../model/json.ts';
import { messageType, REQUEST_TYPES } from '../../otlp/schema.ts';
import { readAttributeList } from '../../otlp/values.ts';
import { readerOf } from '../../otlp/walk.ts';
import type { Memory } from '../destination.ts';

const CUMULATIVE = 2;
const NO_RECORDED_VALUE = 1;
const MAX_SERIES = 100_000;

/** What an envelope can hold of a point. */
export interface Aggregate {
  value: number;
  count: number;
  min?: number;
  max?: number;
}

export interface MetricPoint {
  resource: Attributes;
  /** The index of the point's metric in the request. */
  metricIndex: number;
  name: string;
  time: bigint;
  attributes: Attributes;
  /** Undefined where the point has nothing to add: no value, a repeat, or the baseline of a running total. */
  aggregate: Aggregate | undefined;
}

interface WirePoint extends Partial<Record<'asDouble' | 'sum' | 'min' | 'max' | 'flags', number>> {
  startTimeUnixNano?: string;
  timeUnixNano?: string;
  asInt?: string;
  count?: string;
  attributes?: object[];
}

interface WireData {
  dataPoints?: WirePoint[];
  aggregationTemporality?: number;
  isMonotonic?: boolean;
}

type WireMetric = { name?: string } & Partial<
  Record<'gauge' | 'sum' | 'histogram' | 'exponentialHistogram' | 'summary', WireData>
>;

interface WireRequest {
  resourceMetrics?: {
    resource?: { attributes?: object[] };
    scopeMetrics?: { scope?: { name?: string; attributes?: object[] }; metrics?: WireMetric[] }[];
  }[];
}

interface Total extends Aggregate {
  start: bigint;
  time: bigint;
}

/** Encodes the attributes and decodes them again, so that metrics share the code that reads spans' attributes. */
function attributesOf(values: object[] = []): Attributes {
  const list = messageType('KeyValueList');
  return readAttributeList(readerOf(Buffer.from(list.encodeDelimited(list.fromObject({ values })).finish())));
}

/** Reads metric points, and turns running totals into increases: an envelope has no temporality. */
export class MetricReader {
  // Bounded by size rather than by `max`, which would allocate room for every series at once.
  readonly #totals = new LRUCache<string, Total>({ maxSize: MAX_SERIES, sizeCalculation: () => 1 });
  /** No earlier process can have reported a series that began after this. */
  readonly #unreportedFrom: bigint;

  constructor(memory: Memory) {
    const saved = memory?.length ? deserialize(memory) : { until: memory ? performance.timeOrigin : 0, totals: [] };
    this.#unreportedFrom = BigInt(Math.floor(saved.until)) * 1_000_000n;
    this.#totals.load(saved.totals);
  }

  memory(): Buffer {
    return serialize({ until: Date.now(), totals: this.#totals.dump() });
  }

  read(bytes: Buffer): MetricPoint[] {
    const type = REQUEST_TYPES.metrics;
    const request = type.toObject(type.decode(bytes), { longs: String }) as WireRequest;
    const points: MetricPoint[] = [];
    let metricIndex = 0;
    for (const group of request.resourceMetrics ?? []) {
      const resource = attributesOf(group.resource?.attributes);
      const resourceKey = hash('sha256', canonicalJson(resource), 'base64');
      for (const { scope, metrics = [] } of group.scopeMetrics ?? []) {
        for (const metric of metrics) {
          const name = metric.name || 'n/a';
          const distribution = metric.histogram ?? metric.exponentialHistogram ?? metric.summary;
          const data = distribution ?? metric.sum ?? metric.gauge;
          // An up-down counter's total is a level, like a gauge's value.
          const isTotal =
            metric.summary || (data?.aggregationTemporality === CUMULATIVE && (distribution || data.isMonotonic));
          for (const point of data?.dataPoints ?? []) {
            const attributes = attributesOf([...(scope?.attributes ?? []), ...(point.attributes ?? [])]);
            const time = BigInt(point.timeUnixNano ?? 0);
            let aggregate: Aggregate | undefined = distribution
              ? { value: point.sum ?? 0, count: Number(point.count ?? 0), min: point.min, max: point.max }
              : { value: point.asDouble ?? Number(point.asInt), count: 1 };
            if ((point.flags ?? 0) & NO_RECORDED_VALUE || !Number.isFinite(aggregate.value)) aggregate = undefined;
            if (aggregate && isTotal) {
              const series = hash('sha256', canonicalJson([resourceKey, scope?.name, name, attributes]), 'base64');
              const total = { ...aggregate, start: BigInt(point.startTimeUnixNano ?? 0), time };
              aggregate = this.#increase(series, total, distribution !== undefined);
            }
            if (aggregate?.count === 0) aggregate = undefined;
            points.push({ resource, metricIndex, name, time, attributes, aggregate });
          }
          metricIndex++;
        }
      }
    }
    return points;
  }

  #increase(series: string, total: Total, isDistribution: boolean): Aggregate | undefined {
    const last = this.#totals.get(series);
    if (last && total.time <= last.time) return undefined;
    const mayBeForgotten = this.#totals.size === MAX_SERIES;
    this.#totals.set(series, total);
    // The first total of a series that may have been reported before is only a baseline.
    if (!last) return total.start >= this.#unreportedFrom && !mayBeForgotten ? total : undefined;
    const hasFallen = isDistribution ? total.count < last.count : total.value < last.value;
    if (hasFallen || total.start > last.start) return total;
    if (!isDistribution) return { value: total.value - last.value, count: 1 };
    return {
      value: total.value - last.value,
      count: total.count - last.count,
      // A cumulative minimum or maximum belongs to this interval only if it has changed since the last point.
      min: total.min === last.min ? undefined : total.min,
      max: total.max === last.max ? undefined : total.max,
    };
  }
}
