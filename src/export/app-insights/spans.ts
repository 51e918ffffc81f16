import type { Attributes } from '../../model/attributes.ts';
import { SpanKind, StatusCode, type Span, type SpanEvent } from '../../otlp/records.ts';
import { sampleRateOf } from '../../otlp/sampling.ts';
import { MEASUREMENTS, withContext, writeContext, writeException } from './common.ts';
import { textOf, type EnvelopeWriter } from './envelope-writer.ts';
import type { Piece } from './json-writer.ts';

const SQL_SYSTEMS = new Set(['db2', 'derby', 'mariadb', 'mssql', 'oracle', 'sqlite', 'other_sql', 'hsqldb', 'h2']);
/** A URL whose path needs no normalising, which saves parsing it. */
const PLAIN_URL = /^https?:\/\/[\w.:-]+((?:\/[\w~:@,=+-][\w.~:@,=+-]*)+\/?|\/)(?:[?#]|$)/;

const methodOf = (attributes: Attributes): string =>
  textOf(attributes['http.request.method'] || attributes['http.method']);
const fullUrlOf = (attributes: Attributes): string => textOf(attributes['url.full'] || attributes['http.url']);
const hostOf = (attributes: Attributes): string => textOf(attributes['server.address'] || attributes['http.host']);
const peerOf = (attributes: Attributes): string =>
  textOf(attributes['client.address'] || attributes['net.peer.name']) ||
  textOf(attributes['network.peer.address'] || attributes['net.peer.ip']);
const httpStatusOf = (attributes: Attributes): string =>
  textOf(attributes['http.response.status_code'] || attributes['http.status_code']);

function pathOf(url: string): string | undefined {
  return url ? (PLAIN_URL.exec(url)?.[1] ?? URL.parse(url)?.pathname) : undefined;
}

function urlOf(attributes: Attributes): string {
  const full = fullUrlOf(attributes);
  if (full) return full;
  const scheme = textOf(attributes['url.scheme'] || attributes['http.scheme']);
  const target = textOf(attributes['url.path'] || attributes['url.query'] || attributes['http.target']);
  const port = textOf(attributes['client.port'] || attributes['server.port'] || attributes['net.peer.port']);
  const host = hostOf(attributes) || (port && peerOf(attributes) && `${peerOf(attributes)}:${port}`);
  return scheme && target && host ? `${scheme}://${host}${target}` : '';
}

function targetOf(attributes: Attributes): string {
  return textOf(attributes['peer.service']) || hostOf(attributes) || fullUrlOf(attributes) || peerOf(attributes);
}

function requestName({ name, attributes }: Span): string {
  const method = methodOf(attributes);
  const path = method && (textOf(attributes['http.route']) || pathOf(fullUrlOf(attributes)));
  return path ? `${method} ${path}` : name;
}

function writeRequest(out: EnvelopeWriter, { attributes, statusCode }: Span, name: string): void {
  const isHttp = methodOf(attributes) !== '';
  const status = httpStatusOf(attributes);
  out
    .field('name', name, 1024)
    .scalar('success', statusCode === StatusCode.UNSET ? !(Number(status) >= 400) : statusCode === StatusCode.OK)
    .field('responseCode', (isHttp ? status : attributes['rpc.grpc.status_code']) || '0', 1024)
    .field('url', isHttp ? urlOf(attributes) : '', 2048);
}

interface Call {
  type: string;
  name?: string;
  target?: string;
  data?: string;
  resultCode?: string;
}

function callOf({ attributes, kind, parentSpanId }: Span): Call {
  const method = methodOf(attributes);
  if (method) {
    const path = pathOf(fullUrlOf(attributes));
    return {
      type: 'Http',
      name: path && `${method} ${path}`,
      target: targetOf(attributes).replace(/^(https:\/\/[^/]*):443\b|^(http:\/\/[^/]*):80\b/, '$1$2'),
      data: urlOf(attributes),
      resultCode: httpStatusOf(attributes),
    };
  }
  const database = textOf(attributes['db.system.name'] || attributes['db.system']);
  if (database) {
    const name = textOf(attributes['db.namespace'] || attributes['db.name']);
    const statement = attributes['db.query.text'] || attributes['db.statement'];
    return {
      type: SQL_SYSTEMS.has(database) ? 'SQL' : database,
      target: [targetOf(attributes), name].filter(Boolean).join('|') || database,
      data: textOf(statement || attributes['db.operation.name'] || attributes['db.operation']),
    };
  }
  const rpc = textOf(attributes['rpc.system']);
  if (rpc) {
    const resultCode = textOf(attributes['rpc.grpc.status_code']);
    return { type: rpc === 'WCF Service' ? rpc : 'GRPC', target: targetOf(attributes) || rpc, resultCode };
  }
  if (kind === SpanKind.PRODUCER) return { type: 'Queue Message' };
  return { type: kind !== SpanKind.CLIENT && parentSpanId ? 'InProc' : 'Dependency' };
}

function writeDependency(out: EnvelopeWriter, span: Span): void {
  const call = callOf(span);
  const azureService = span.kind === SpanKind.INTERNAL && textOf(span.attributes['az.namespace']);
  out
    .field('name', call.name || span.name || 'n/a', 1024)
    .scalar('success', span.statusCode !== StatusCode.ERROR)
    .field('resultCode', call.resultCode || '0', 1024)
    .field('type', azureService ? `InProc | ${azureService}` : call.type, 1024)
    .field('target', call.target, 1024)
    .field('data', call.data, 8192);
}

function extraProperties({ links, statusMessage }: Span): Attributes | undefined {
  if (links.length === 0 && !statusMessage) return undefined;
  const extra: Attributes = {};
  if (statusMessage) extra['otel.status_description'] = statusMessage;
  if (links.length > 0) extra['_MS.links'] = links.map((link) => ({ operation_Id: link.traceId, id: link.spanId }));
  if (links.some((link) => Object.keys(link.attributes).length > 0)) {
    extra['otel.link.attributes'] = links.map((link) => link.attributes);
  }
  return extra;
}

function clientAddressOf(attributes: Attributes): string {
  const client = attributes['client.address'] || attributes['http.client_ip'];
  return textOf(client || attributes['network.peer.address'] || attributes['net.peer.ip']);
}

export function writeSpan(out: EnvelopeWriter, source: Piece, span: Span): void {
  const { attributes } = span;
  const isServer = span.kind === SpanKind.SERVER;
  const kind = isServer || span.kind === SpanKind.CONSUMER ? 'Request' : 'RemoteDependency';
  const operation = isServer ? requestName(span) : textOf(attributes['ai.operation.name']);
  out.open(kind, source, span.startTime, sampleRateOf(span));
  writeContext(out, span.traceId, span.parentSpanId, attributes);
  out
    .field('ai.operation.name', operation, 1024)
    .field('ai.user.userAgent', attributes['user_agent.original'] || attributes['http.user_agent'], 2048)
    .field('ai.location.ip', attributes['microsoft.client.ip'] || (isServer ? clientAddressOf(attributes) : ''), 46)
    .data(kind)
    .field('id', span.spanId || '0000000000000000', 128)
    .duration(span.endTime - span.startTime);
  if (kind === 'Request') writeRequest(out, span, operation || span.name);
  else writeDependency(out, span);
  out.close(withContext(attributes, span.scope, extraProperties(span)), attributes[MEASUREMENTS], span.scope.name);
}

export function writeSpanEvent(out: EnvelopeWriter, source: Piece, span: Span, event: SpanEvent): void {
  const { attributes } = event;
  const kind = event.name === 'exception' ? 'Exception' : 'Message';
  const session = attributes['session.id'] ?? span.attributes['session.id'] ?? null;
  out.open(kind, source, event.time || span.startTime, sampleRateOf(span));
  writeContext(out, span.traceId, span.spanId, { 'session.id': session });
  out.data(kind);
  if (kind === 'Exception') writeException(out, attributes, '');
  else out.field('message', event.name || 'n/a', 32_768);
  out.close(attributes, attributes[MEASUREMENTS]);
}
