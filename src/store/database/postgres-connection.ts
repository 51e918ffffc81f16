import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import pg, { type PoolConfig } from 'pg';
import { isLoopback } from '../../config/scalars.ts';
import type { StoreConfig } from '../../config/sections/store.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import { certificateFix } from '../../net/certificate.ts';
import { tokenSource } from '../../net/token.ts';
import { storeError } from './database.ts';

const ENTRA_SCOPE = 'https://ossrdbms-aad.database.windows.net/.default';
const CONNECT_MS = 10_000;

const { BOOL, INT8, NUMERIC } = pg.types.builtins;
/** Values come back as SQLite gives them. */
const PARSERS: Record<number, (text: string) => number> = {
  [BOOL]: (text) => Number(text === 't'),
  [INT8]: Number,
  [NUMERIC]: Number,
};

const hostOf = (url: URL): string => url.searchParams.get('host') ?? url.hostname.replace(/^\[|\]$/g, '');

/** Names the server without the URL's password. */
export function serverName({ url }: StoreConfig): string {
  const { host, pathname } = new URL(url);
  return `PostgreSQL at ${host}${pathname}`;
}

/** TLS is on unless the server is on this machine or it is switched off, and the certificate is always verified. */
function tlsOptions({ tls }: StoreConfig, url: URL, directory: string): ConnectionOptions | false {
  const [mode, host] = [url.searchParams.get('sslmode'), hostOf(url)];
  const isAsked = mode === 'require' || mode?.startsWith('verify');
  if (!(tls ?? (isAsked || (mode !== 'disable' && !isLoopback(host) && !host.startsWith('/'))))) return false;
  const files = typeof tls === 'object' ? tls : {};
  const read = (file: string | undefined, parameter: string): Buffer | undefined => {
    const name = file ?? url.searchParams.get(parameter);
    try {
      return name && name !== 'system' ? readFileSync(resolve(directory, name)) : undefined;
    } catch (error) {
      throw new UserError('invalid_config', `Cannot read a file of store.tls: ${messageOf(error)}`);
    }
  };
  return {
    host,
    ca: read(files.ca_file, 'sslrootcert'),
    cert: read(files.cert_file, 'sslcert'),
    key: read(files.key_file, 'sslkey'),
  };
}

export function poolConfig(config: StoreConfig, directory: string): PoolConfig {
  const url = new URL(config.url);
  return {
    host: hostOf(url),
    port: Number(url.port || 5432),
    user: decodeURIComponent(url.username) || (url.searchParams.get('user') ?? undefined),
    password: config.auth
      ? tokenSource(config, ENTRA_SCOPE)
      : decodeURIComponent(url.password) || (url.searchParams.get('password') ?? undefined),
    database: decodeURIComponent(url.pathname.slice(1)) || undefined,
    ssl: tlsOptions(config, url, directory),
    application_name: 'turnmark',
    max: config.max_connections,
    connectionTimeoutMillis: CONNECT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: CONNECT_MS,
    allowExitOnIdle: true,
    types: { getTypeParser: (id: number) => PARSERS[id] ?? pg.types.getTypeParser(id) },
  };
}

/** Separates the server's faults, which are temporary or need an operator, from the faults of one statement. */
export function explained(error: unknown, server: string): unknown {
  if (error instanceof UserError) {
    return error.code === 'entra_sign_in' ? storeError('refused', error.message, error.suggestion!) : error;
  }
  const code = String((error as { code?: string }).code);
  const says = `${server}: ${(messageOf(error) || code).replace(/\.$/, '')}.`;
  const untrusted = certificateFix(code) && "Name its certificate authority's PEM file in store.tls.ca_file.";
  if (untrusted || /CERT|support SSL/.test(code + says)) {
    return storeError('refused', says, untrusted || 'Check store.tls. A server without TLS needs `tls: false`.');
  }
  // 25006: after a failover, a connection may lead to a server that has become a standby.
  if (!(error instanceof pg.DatabaseError) || /^(08|57P|53300|25006|25P03)/.test(code)) {
    return storeError('unreachable', `Cannot use ${says}`, 'Check that the server is up, and store.url.');
  }
  if (/^(40|55P03|57014)/.test(code)) return storeError('busy', says, "Check the server's load and its locks.");
  if (/^(53|58)/.test(code)) return storeError('full', says, 'Give the server more room, or lower retention.max_size.');
  if (code.startsWith('XX')) return storeError('damaged', says, 'Restore the database from a backup.');
  if (/^(28|3D|42501)/.test(code)) {
    return storeError(
      'refused',
      says,
      "Check store.url's user, password and database, and the user's right to CREATE.",
    );
  }
  // Leave out the error's `detail`, because it can quote a row.
  return new Error(says);
}
