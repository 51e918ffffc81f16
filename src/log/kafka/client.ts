import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { resolve } from 'node:path';
import type { BaseOptions } from '@platformatic/kafka';
import { retry, type Backoff } from '../../net/retry.ts';
import { tokenSource } from '../../net/token.ts';
import type { KafkaConfig } from '../../config/sections/kafka.ts';
import { unlessAborted } from '../../model/abort.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import { warnOccasionally } from '../../telemetry/logger.ts';

/** Short, since scoring and export stand still meanwhile. */
export const BACKOFF: Backoff = { longestMs: 2000 };

/** The part of the config that says how to reach Kafka. */
export interface KafkaAccess {
  kafka?: KafkaConfig | undefined;
  directory: string;
}

function tlsOptions({ tls, sasl, auth }: KafkaConfig, directory: string): BaseOptions['tls'] {
  if (typeof tls !== 'object') return (tls ?? Boolean(sasl ?? auth)) ? {} : undefined;
  const read = (key: keyof typeof tls): Buffer | undefined => {
    try {
      return tls[key] === undefined ? undefined : readFileSync(resolve(directory, tls[key]));
    } catch (error) {
      throw new UserError('invalid_config', `Cannot read kafka.tls.${key}: ${messageOf(error)}`);
    }
  };
  return { ca: read('ca_file'), cert: read('cert_file'), key: read('key_file') };
}

export function clientOptions(kafka: KafkaConfig, directory: string): BaseOptions {
  const tls = tlsOptions(kafka, directory);
  const host = kafka.brokers[0]!.replace(/^\[|\]?:\d+$/g, '');
  const scope = `https://${host}/.default`;
  const sasl = kafka.auth ? { mechanism: 'OAUTHBEARER' as const, token: tokenSource(kafka, scope) } : kafka.sasl;
  return {
    clientId: 'turnmark',
    bootstrapBrokers: kafka.brokers,
    // Event Hubs may take 20 s over a request, and asks that clients wait longer than that.
    timeout: 30_000,
    requestTimeout: 60_000,
    // Azure drops a connection that has been idle for four minutes.
    connectionsMaxIdle: 180_000,
    retries: 2,
    retryDelay: 200,
    ...(tls && { tls, tlsServerName: !isIP(host) }),
    ...(sasl && { sasl }),
  };
}

/** The client wraps a failure in many layers, of which the innermost names the cause. */
export function causeOf(error: unknown): string {
  const { errors, cause } = (error ?? {}) as { errors?: unknown[]; cause?: unknown };
  const inner = errors?.find(Boolean) ?? cause;
  return inner ? causeOf(inner) : messageOf(error).trim().replace(/\.$/, '');
}

export function warnOfKafka(doing: string, error: unknown): void {
  warnOccasionally(`kafka-${doing}`, { error: causeOf(error) }, `Cannot ${doing} in Kafka; trying again`);
}

/** Tries until it works. Rejects only when `signal` aborts. */
export function persist<Value>(doing: string, signal: AbortSignal, work: () => Promise<Value>): Promise<Value> {
  return retry(() => unlessAborted(work(), signal), {
    ...BACKOFF,
    signal,
    onRetry: (error) => warnOfKafka(doing, error),
  });
}

/** For `catch`: an abort is how work on a partition ends, and anything else is a fault. */
export function ignoreAbort(signal: AbortSignal): (error: unknown) => undefined {
  return (error) => {
    if (!signal.aborted) throw error;
  };
}
