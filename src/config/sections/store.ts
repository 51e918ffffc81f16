import { z } from 'zod';
import { entraKeys, flag, numeric } from '../scalars.ts';

function isPostgresUrl(text: string): boolean {
  const url = URL.parse(text);
  const hasBrokenEscape = /%(?![\da-f]{2})/i.test(text);
  return url !== null && /^postgres(ql)?:$/.test(url.protocol) && url.hash === '' && !hasBrokenEscape;
}

const tlsFiles = z.strictObject({
  ca_file: z.string().optional().describe("The authority that signed the server's certificate, in PEM."),
  cert_file: z.string().optional().describe('A client certificate, in PEM.'),
  key_file: z.string().optional().describe('Its private key, in PEM.'),
});

export const storeSchema = z.strictObject({
  url: z
    .string()
    .refine(isPostgresUrl, {
      error:
        'Expected postgres://USER:PASSWORD@HOST:5432/DATABASE, with any of % / ? # in the password percent-encoded',
    })
    .describe('The PostgreSQL database, as `postgres://USER:PASSWORD@HOST:5432/DATABASE`.'),
  schema: z
    .string()
    .regex(/^[a-z_][a-z\d_]{0,62}$/, { error: 'Expected lower-case letters, digits and "_"' })
    .default('turnmark')
    .describe('The PostgreSQL schema that holds the tables. Sidecars with the same one share everything.'),
  tls: z
    .union([flag, tlsFiles])
    .optional()
    .describe('`true`, `false` or files. On by default, unless the server is on this machine.'),
  max_connections: numeric(z.int().min(2).max(100))
    .prefault(4)
    .describe('The most connections that scoring, the dashboard and a run each open.'),
  ...entraKeys,
});

export type StoreConfig = z.output<typeof storeSchema>;
