import { hash, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Address, Listener } from '../config/sections/listeners.ts';
import { messageOf, UserError } from '../model/errors.ts';

export interface RunningServer {
  url: string;
  /** Stops accepting, and lets requests in flight finish for up to `graceMs`. */
  close(graceMs: number): Promise<void>;
}

/** A sender that stalls is cut off after these times, so that it cannot hold memory or a socket. */
export const TIMEOUTS = { headersTimeout: 10_000, requestTimeout: 60_000, keepAliveTimeout: 120_000 };

export function formatAddress({ host, port }: Address): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

export function cannotListen(key: string, address: Address, error: unknown): UserError {
  const isTaken = messageOf(error).includes('EADDRINUSE');
  const cause = isTaken ? 'the port is in use' : messageOf(error);
  return new UserError(
    'cannot_listen',
    `Cannot listen on ${formatAddress(address)} for ${key}: ${cause}.`,
    `Set ${key}.listen to another address.`,
  );
}

export function readTls(
  key: string,
  tls: NonNullable<Listener['tls']>,
): { cert: Buffer; key: Buffer; ca: Buffer | undefined } {
  try {
    const ca = tls.client_ca_file === undefined ? undefined : readFileSync(tls.client_ca_file);
    return { cert: readFileSync(tls.cert_file), key: readFileSync(tls.key_file), ca };
  } catch (error) {
    throw new UserError('invalid_config', `Cannot read a file of ${key}.tls: ${messageOf(error)}`);
  }
}

/** Whether an Authorization header carries `token`. Digests are compared, so that timing tells nothing of it. */
export function hasBearerToken(authorization: string | undefined, token: string): boolean {
  const sent = /^Bearer(?: +|%20)(.*)$/i.exec(authorization ?? '')?.[1] ?? '';
  return timingSafeEqual(hash('sha256', sent, 'buffer'), hash('sha256', token, 'buffer'));
}

/** `key` is the listener's place in the config, for error messages. */
export async function listenHttp(
  key: string,
  { listen, tls }: Omit<Listener, 'token'>,
  handler: RequestListener,
): Promise<RunningServer> {
  const options = { ...TIMEOUTS, connectionsCheckingInterval: 2000 };
  const files = tls && readTls(key, tls);
  let server: ReturnType<typeof createServer>;
  try {
    server = files
      ? (await import('node:https')).createServer(
          { ...options, ...files, requestCert: files.ca !== undefined, handshakeTimeout: TIMEOUTS.headersTimeout },
          handler,
        )
      : createServer(options, handler);
    await once(server.listen(listen.port, listen.host), 'listening');
  } catch (error) {
    throw cannotListen(key, listen, error);
  }
  const { port } = server.address() as AddressInfo;
  return {
    url: `${tls ? 'https' : 'http'}://${formatAddress({ host: listen.host, port })}`,
    async close(graceMs) {
      // A kept-alive connection falls idle only when its request in flight is answered.
      const sweep = setInterval(() => server.closeIdleConnections(), 20);
      const cutOff = setTimeout(() => server.closeAllConnections(), graceMs);
      await once(server.close(), 'close');
      clearInterval(sweep);
      clearTimeout(cutOff);
    },
  };
}
