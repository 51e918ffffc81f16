import { hostname } from 'node:os';
import type { Attributes } from '../../model/attributes.ts';
import type { Scope } from '../../otlp/records.ts';
import { field, textOf } from './fields.ts';

export type Kind = 'Request' | 'RemoteDependency' | 'Message' | 'Exception' | 'Event' | 'Metric';

/** What all the envelopes of one resource share, as JSON text. */
export interface Source {
  /** From `iKey` to the last of the resource's tags. */
  head: string;
}

const WORKLOADS = ['deployment', 'replicaset', 'statefulset', 'job', 'cronjob', 'daemonset'];
const HOST = hostname();

function roleOf(resource: Attributes): string {
  const name = textOf(resource['service.name']);
  const namespace = textOf(resource['service.namespace']);
  const role = name && namespace ? `${namespace}.${name}` : name;
  if (name && !name.startsWith('unknown_service')) return role;
  return WORKLOADS.map((kind) => textOf(resource[`k8s.${kind}.name`])).find(Boolean) ?? role;
}

export function sourceOf(resource: Attributes, instrumentationKey: string): Source {
  const instance = resource['k8s.pod.name'] || resource['service.instance.id'] || resource['host.name'] || HOST;
  const tags =
    field('ai.cloud.roleInstance', instance, 256) +
    field('ai.cloud.role', roleOf(resource), 256) +
    field('ai.application.ver', resource['service.version'], 1024) +
    field('ai.device.id', resource['device.id'], 1024) +
    field('ai.device.model', resource['device.model.name'], 256);
  return { head: `,"iKey":"${instrumentationKey}","tags":{${tags.slice(1)}` };
}

/** The tags that tie a row to its trace, user and session. */
export function contextTags(traceId: string, parentId: string, attributes: Attributes): string {
  return (
    (traceId && `,"ai.operation.id":"${traceId}"`) +
    (parentId && `,"ai.operation.parentId":"${parentId}"`) +
    field('ai.user.authUserId', attributes['enduser.id'], 1024) +
    field('ai.user.id', attributes['enduser.pseudo.id'], 128) +
    field('ai.session.id', attributes['session.id'], 64) +
    (attributes['user_agent.synthetic.type'] ? ',"ai.operation.syntheticSource":"True"' : '')
  );
}

/** A record's attributes, above those of its scope and any `extra` that stand for fields without a column. */
export function withContext(attributes: Attributes, scope: Scope, extra?: Attributes): Attributes {
  for (const _ in scope.attributes) return { ...scope.attributes, ...extra, ...attributes };
  return extra ? { ...extra, ...attributes } : attributes;
}

/** One line of a request. Each of `tags` and `data` is a run of fields that start with a comma. */
export function envelope(
  kind: Kind,
  source: Source,
  time: string,
  tags: string,
  data: string,
  sampleRate = 100,
): string {
  return `{"ver":1,"name":"Microsoft.ApplicationInsights.${kind}","time":"${time}","sampleRate":${sampleRate}${source.head}${tags}},"data":{"baseType":"${kind}Data","baseData":{"ver":2${data}}}}\n`;
}

export function exceptionFields(attributes: Attributes, fallbackMessage: string): string {
  const stack = field('stack', attributes['exception.stacktrace'], 32_768);
  const typeName = field('typeName', attributes['exception.type'] || 'Exception', 1024);
  const message = field('message', attributes['exception.message'] || fallbackMessage || 'Exception', 32_768);
  return `,"exceptions":[{"hasFullStack":${stack !== ''}${typeName}${message}${stack}}]`;
}
