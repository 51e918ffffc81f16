import { hostname } from 'node:os';
import type { Attributes } from '../../model/attributes.ts';
import type { Scope } from '../../otlp/records.ts';
import { EnvelopeWriter, textOf } from './envelope-writer.ts';
import { pieceOf, type Piece } from './json-writer.ts';

export const MEASUREMENTS = 'microsoft.custom_measurements';

const WORKLOADS = ['deployment', 'replicaset', 'statefulset', 'job', 'cronjob', 'daemonset'];
const HOST = hostname();

function roleOf(resource: Attributes): string {
  const name = textOf(resource['service.name']);
  const namespace = textOf(resource['service.namespace']);
  const role = name && namespace ? `${namespace}.${name}` : name;
  if (name && !name.startsWith('unknown_service')) return role;
  return WORKLOADS.map((kind) => textOf(resource[`k8s.${kind}.name`])).find(Boolean) ?? role;
}

/** What all the envelopes of one resource share. */
export function sourceOf(resource: Attributes, instrumentationKey: string): Piece {
  const instance = resource['k8s.pod.name'] || resource['service.instance.id'] || resource['host.name'] || HOST;
  const tags = new EnvelopeWriter(1024)
    .field('ai.cloud.role', roleOf(resource), 256)
    .field('ai.cloud.roleInstance', instance, 256)
    .field('ai.application.ver', resource['service.version'], 1024)
    .field('ai.device.id', resource['device.id'], 1024)
    .field('ai.device.model', resource['device.model.name'], 256);
  return pieceOf(`,"iKey":"${instrumentationKey}","tags":{${tags.finish().toString()}`);
}

/** The tags that tie a row to its trace, user and session. */
export function writeContext(out: EnvelopeWriter, traceId: string, parentId: string, attributes: Attributes): void {
  out
    .field('ai.operation.id', traceId, 128)
    .field('ai.operation.parentId', parentId, 128)
    .field('ai.user.authUserId', attributes['enduser.id'], 1024)
    .field('ai.user.id', attributes['enduser.pseudo.id'], 128)
    .field('ai.session.id', attributes['session.id'], 64)
    .field('ai.operation.syntheticSource', attributes['user_agent.synthetic.type'] && 'True', 1024);
}

/** A record's attributes, above those of its scope and any `extra` that stand for fields without a column. */
export function withContext(attributes: Attributes, scope: Scope, extra?: Attributes): Attributes {
  for (const _ in scope.attributes) return { ...scope.attributes, ...extra, ...attributes };
  return extra ? { ...extra, ...attributes } : attributes;
}

export function writeException(out: EnvelopeWriter, attributes: Attributes, fallbackMessage: string): void {
  const stack = textOf(attributes['exception.stacktrace']);
  out
    .literal('"exceptions":[{')
    .field('typeName', attributes['exception.type'] || 'Exception', 1024)
    .field('message', attributes['exception.message'] || fallbackMessage || 'Exception', 32_768)
    .field('stack', stack, 32_768)
    .scalar('hasFullStack', stack !== '')
    .closeObject()
    .literal('],');
}
