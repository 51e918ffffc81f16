import { hash, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo, Server, Socket } from 'node:net';
import { createSecureContext, type TlsOptions } from 'node:tls';
import type { Address, Listener } from '../config/sections/listeners.ts';
import { messageOf, UserError } from '../model/errors.ts';
import { warnOccasionally } from '../telemetry/logger.ts';

export interface RunningServer {
  url: string;
  /** Stops accepting, and lets requests in flight finish for up to `graceMs`. */
  close(graceMs: number): Promise<void>;
}

/** A sender that stalls is cut off after these times, so that it cannot hold memory or a socket. */
export const TIMEOUTS = { headersTimeout: 10_000, requestTimeout: 60_000, keepAliveTimeout: 120_000 };

const MAX_CONNECTIONS = 10_000;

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

export function readTls(key: string, tls: NonNullable<Listener['tls']>): TlsOptions {
  try {
    const ca = tls.client_ca_file === undefined ? undefined : readFileSync(tls.client_ca_file);
    const files = { cert: readFileSync(tls.cert_file), key: readFileSync(tls.key_file), ca };
    // Check the certificate and key now, so that a mismatch is not reported later as a failure to listen.
    createSecureContext(files);
    return { ...files, requestCert: ca !== undefined, handshakeTimeout: TIMEOUTS.headersTimeout };
  } catch (error) {
    throw new UserError(
      'invalid_config',
      `Cannot use the files of ${key}.tls: ${messageOf(error)}`,
      'Give a certificate chain and its unencrypted private key, both in PEM.',
    );
  }
}

/** Whether an Authorization header carries `token`. Digests are compared, so that timing tells nothing of it. */
export function hasBearerToken(authorization: string | undefined, token: string): boolean {
  const sent = /^Bearer(?: +|%20)(.*)$/i.exec(authorization ?? '')?.[1] ?? '';
  return timingSafeEqual(hash('sha256', sent, 'buffer'), hash('sha256', token, 'buffer'));
}

/** `key` is the listener's place in the config, for error messages. `closeIdle` must spare requests in flight. */
export async function listenOn(
  key: string,
  { listen, tls }: Omit<Listener, 'token'>,
  create: (tls: TlsOptions | undefined) => Promise<{ server: Server; closeIdle: () => void }>,
): Promise<RunningServer> {
  const { server, closeIdle } = await create(tls && readTls(key, tls));
  const sockets = new Set<Socket>();
  server.maxConnections = MAX_CONNECTIONS;
  server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  // HTTP/2 servers leave a connection open when its handshake times out.
  server.on('tlsClientError', (_error, socket: Socket) => socket.destroy());
  await once(server.listen(listen.port, listen.host), 'listening').catch((error) => {
    throw cannotListen(key, listen, error);
  });
  // An error here, such as running out of file descriptors, loses only one connection.
  server.on('error', (error) => warnOccasionally(key, { error: error.message }, `${key} cannot accept a connection`));
  const { port } = server.address() as AddressInfo;
  return {
    url: `${tls ? 'https' : 'http'}://${formatAddress({ host: listen.host, port })}`,
    async close(graceMs) {
      // A kept-alive connection falls idle only when its request in flight is answered.
      const sweep = setInterval(closeIdle, 20);
      const cutOff = setTimeout(() => sockets.forEach((socket) => socket.destroy()), graceMs);
      await new Promise((resolve) => server.close(resolve));
      clearInterval(sweep);
      clearTimeout(cutOff);
    },
  };
}

export function listenHttp(
  key: string,
  listener: Omit<Listener, 'token'>,
  handler: RequestListener,
): Promise<RunningServer> {
  const options = { ...TIMEOUTS, connectionsCheckingInterval: 2000 };
  return listenOn(key, listener, async (tls) => {
    const server = tls
      ? (await import('node:https')).createServer({ ...options, ...tls }, handler)
      : createServer(options, handler);
    return { server, closeIdle: () => server.closeIdleConnections() };
  });
}
