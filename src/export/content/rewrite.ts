import type { Payload } from '../../model/log.ts';
import { createPayload } from '../../otlp/payload.ts';
import { messageType, REQUEST_TYPES } from '../../otlp/schema.ts';
import type { Pseudonym } from './pseudonyms.ts';

// The parts of OTLP's messages that can hold text, as the generated decoder gives them.

export interface AnyValue {
  /** Which of the other fields is set. */
  readonly value?: string;
  stringValue?: string;
  intValue?: { toString(): string };
  doubleValue?: number;
  arrayValue?: { values: AnyValue[] };
  kvlistValue?: { values: KeyValue[] };
}

export interface KeyValue {
  key: string;
  value: AnyValue | null;
}

export interface Attributed {
  attributes: KeyValue[];
}

export interface WireSpan extends Attributed {
  name: string;
  traceState: string;
  status: { message: string } | null;
  events: (Attributed & { name: string })[];
  links: (Attributed & { traceState: string })[];
}

export interface WireLog extends Attributed {
  eventName: string;
  severityText: string;
  body: AnyValue | null;
}

type WirePoint = Attributed & { exemplars?: { filteredAttributes: KeyValue[] }[] };
type WireMetric = { name: string; description: string; unit: string; metadata: KeyValue[]; data?: string } & Record<
  string,
  { dataPoints: WirePoint[] }
>;
type Scope = Attributed & { name: string; version: string };
type Scoped = {
  scope: Scope | null;
  schemaUrl: string;
  spans?: WireSpan[];
  logRecords?: WireLog[];
  metrics?: WireMetric[];
};
type Group = { resource: Attributed | null; schemaUrl: string } & Partial<
  Record<'scopeSpans' | 'scopeLogs' | 'scopeMetrics', Scoped[]>
>;
type Request = Partial<Record<'resourceSpans' | 'resourceLogs' | 'resourceMetrics', Group[]>>;

/** A content mode. `span` and `log` change their record in place. */
export interface ContentRules {
  pseudonym: Pseudonym;
  /** Filters a text that code sets, such as an attribute's key or the name of a metric or scope. */
  label(text: string): string;
  attributes(list: KeyValue[]): KeyValue[];
  span(span: WireSpan): void;
  log(log: WireLog): void;
}

const KEY_VALUE = messageType('KeyValue');

/** Attributes identify a metric's series, so one that must not be exported is hashed instead of removed. */
function seriesAttributes(list: KeyValue[], rules: ContentRules): KeyValue[] {
  return list.map((attribute) => {
    const wire = Buffer.from(KEY_VALUE.encode(attribute).finish());
    const [allowed] = rules.attributes([attribute]);
    if (allowed && wire.equals(KEY_VALUE.encode(allowed).finish())) return attribute;
    // A text is hashed by itself, so that an id here equals the same id on a span.
    const pseudonym = rules.pseudonym(attribute.value?.stringValue || wire);
    return { key: rules.label(attribute.key), value: { stringValue: pseudonym } };
  });
}

function rewriteMetric(metric: WireMetric, rules: ContentRules): void {
  for (const field of ['name', 'description', 'unit'] as const) metric[field] = rules.label(metric[field]);
  metric.metadata = rules.attributes(metric.metadata);
  for (const point of metric.data ? metric[metric.data]!.dataPoints : []) {
    point.attributes = seriesAttributes(point.attributes, rules);
    for (const exemplar of point.exemplars ?? []) {
      exemplar.filteredAttributes = rules.attributes(exemplar.filteredAttributes);
    }
  }
}

/** Applies `rules` to every record. Fields that OTLP may gain later cannot be examined, and are left out. */
export function rewrite(payload: Payload, rules: ContentRules): Payload {
  const type = REQUEST_TYPES[payload.signal];
  const request = type.decode(payload.plain()) as Request;
  for (const group of request.resourceSpans ?? request.resourceLogs ?? request.resourceMetrics ?? []) {
    if (group.resource) group.resource.attributes = rules.attributes(group.resource.attributes);
    group.schemaUrl = rules.label(group.schemaUrl);
    for (const scoped of group.scopeSpans ?? group.scopeLogs ?? group.scopeMetrics ?? []) {
      scoped.schemaUrl = rules.label(scoped.schemaUrl);
      if (scoped.scope) {
        const { name, version, attributes } = scoped.scope;
        scoped.scope = {
          ...scoped.scope,
          name: rules.label(name),
          version: rules.label(version),
          attributes: rules.attributes(attributes),
        };
      }
      for (const span of scoped.spans ?? []) rules.span(span);
      for (const log of scoped.logRecords ?? []) rules.log(log);
      for (const metric of scoped.metrics ?? []) rewriteMetric(metric, rules);
    }
  }
  const { signal, origin, items } = payload;
  return createPayload({ signal, origin, items, bytes: type.encode(request).finish() as Buffer, gzipped: false });
}
