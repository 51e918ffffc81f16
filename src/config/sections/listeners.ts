import { z } from 'zod';
import { isLoopback, size } from '../scalars.ts';

export interface Address {
  host: string;
  port: number;
}

const ADDRESS = /^(?:\[(.+)\]|([^:]*)):(\d{1,5})$/;
const error = 'Expected host:port, such as 127.0.0.1:4318';

const address = z
  .string({ error })
  .regex(ADDRESS, { error })
  .transform((text): Address => {
    const [, bracketed, host, port] = ADDRESS.exec(text)!;
    return { host: bracketed ?? (host || '0.0.0.0'), port: Number(port) };
  })
  .refine(({ port }) => port < 65_536, { error: 'The port must be below 65536' });

export interface Listener {
  listen: Address;
  token: string | undefined;
  tls?: { cert_file: string; key_file: string; client_ca_file?: string | undefined } | undefined;
}

const tls = z.strictObject({
  cert_file: z.string().describe('The certificate chain, in PEM.'),
  key_file: z.string().describe('The private key, in PEM.'),
  client_ca_file: z.string().optional().describe('Require client certificates signed by this authority.'),
});

function listener(defaultAddress: string): z.ZodType<Listener> {
  return z
    .strictObject({
      listen: address.prefault(defaultAddress).describe('Where to listen. Port 0 picks a free one.'),
      token: z.string().min(1).optional().describe('The bearer token that callers must send, or `none`.'),
      tls: tls.optional(),
    })
    .refine(({ listen, token }) => token !== undefined || isLoopback(listen.host), {
      path: ['listen'],
      error: 'An address other than loopback needs `token`. Write `token: none` to accept anyone who can reach it.',
      when: ({ issues }) => issues.length === 0,
    })
    .transform((settings) => ({ ...settings, token: settings.token === 'none' ? undefined : settings.token }));
}

function receiver(defaultAddress: string): z.ZodPrefault<z.ZodType<Listener | false>> {
  return z.union([listener(defaultAddress), z.literal(false)]).prefault({});
}

export const receiversSchema = z.strictObject({
  http: receiver('127.0.0.1:4318').describe('OTLP/HTTP. `false` switches it off.'),
  grpc: receiver('127.0.0.1:4317').describe('OTLP/gRPC. `false` switches it off.'),
  max_request_size: size.prefault('64MiB').describe('The largest request, before and after decompression.'),
});

export const adminSchema = listener('127.0.0.1:4380');

export const healthSchema = z.strictObject({
  listen: address.describe('An address that serves only `/healthz` and `/readyz`, with no token.'),
});
