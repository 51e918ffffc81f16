import type { Attributes } from '../../model/attributes.ts';
import type { LogRecord } from '../../otlp/records.ts';
import { contextTags, envelope, exceptionFields, withContext, type Kind, type Source } from './envelope.ts';
import { field, properties, textOf, timeText } from './fields.ts';

/** OpenTelemetry has four severity numbers to a level, and two levels below Information. */
const SEVERITIES = ['Verbose', 'Verbose', 'Information', 'Warning', 'Error', 'Critical'];

export function logEnvelope(log: LogRecord, source: Source, valueBytes: number): string {
  const { attributes } = log;
  const body = textOf(log.body);
  const customEvent = textOf(attributes['microsoft.custom_event.name']);
  const severity = field('severityLevel', SEVERITIES[(log.severityNumber - 1) >> 2], 64);
  let extra: Attributes | undefined = log.eventName ? { 'event.name': log.eventName } : undefined;
  let kind: Kind = 'Message';
  let fields: string;
  if (attributes['exception.type'] && (attributes['exception.stacktrace'] || !customEvent)) {
    kind = 'Exception';
    fields = exceptionFields(attributes, body) + severity;
  } else if (customEvent) {
    kind = 'Event';
    fields = field('name', customEvent, 512);
  } else fields = field('message', body.trim() ? body : 'n/a', 32_768) + severity;
  if (kind !== 'Message' && body && body !== customEvent) extra = { ...extra, 'otel.log.body': body };

  const tags =
    contextTags(log.traceId, log.spanId, attributes) +
    field('ai.operation.name', attributes['ai.operation.name'], 1024) +
    field('ai.location.ip', attributes['microsoft.client.ip'], 46);
  const data = fields + properties(withContext(attributes, log.scope, extra), valueBytes);
  return envelope(kind, source, timeText(log.time), tags, data);
}
