import type { Attributes } from '../../model/attributes.ts';
import type { LogRecord } from '../../otlp/records.ts';
import { MEASUREMENTS, withContext, writeContext, writeException } from './common.ts';
import { textOf, type EnvelopeWriter, type Kind } from './envelope-writer.ts';
import type { Piece } from './json-writer.ts';

/** OpenTelemetry has four severity numbers to a level, and two levels below Information. */
const SEVERITIES = ['Verbose', 'Verbose', 'Information', 'Warning', 'Error', 'Critical'];

function kindOf(attributes: Attributes, customEvent: string): Kind {
  if (attributes['exception.type'] && (attributes['exception.stacktrace'] || !customEvent)) return 'Exception';
  return customEvent ? 'Event' : 'Message';
}

export function writeLog(out: EnvelopeWriter, source: Piece, log: LogRecord): void {
  const { attributes } = log;
  const body = textOf(log.body);
  const customEvent = textOf(attributes['microsoft.custom_event.name']);
  const kind = kindOf(attributes, customEvent);
  out.open(kind, source, log.time);
  writeContext(out, log.traceId, log.spanId, attributes);
  out
    .field('ai.operation.name', attributes['ai.operation.name'], 1024)
    .field('ai.location.ip', attributes['microsoft.client.ip'], 46)
    .data(kind);
  if (kind === 'Event') out.field('name', customEvent, 512);
  else out.field('severityLevel', SEVERITIES[(log.severityNumber - 1) >> 2], 64);
  if (kind === 'Exception') writeException(out, attributes, body);
  if (kind === 'Message') out.field('message', body.trim() ? body : 'n/a', 32_768);

  let extra: Attributes | undefined = log.eventName ? { 'event.name': log.eventName } : undefined;
  if (kind !== 'Message' && body && body !== customEvent) extra = { ...extra, 'otel.log.body': body };
  out.close(withContext(attributes, log.scope, extra), attributes[MEASUREMENTS]);
}
