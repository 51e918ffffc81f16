import { z } from 'zod';

/** A number, or its text, since `${env:NAME}` always gives text. */
export function numeric(schema: z.ZodNumber): z.ZodType<number> {
  return z.preprocess(
    (value) => (typeof value === 'string' && /^-?[\d.]+$/.test(value) ? Number(value) : value),
    schema,
  );
}

export const flag: z.ZodType<boolean> = z.preprocess(
  (value) => (value === 'true' || value === 'false' ? value === 'true' : value),
  z.boolean(),
);

function quantity(units: Record<string, number>, example: string): z.ZodType<number, string> {
  const error = `Expected a number and a unit (${Object.keys(units).join(', ')}), such as ${example}`;
  const pattern = new RegExp(`^(\\d+(?:\\.\\d+)?) ?(${Object.keys(units).join('|')})$`);
  return z
    .string({ error })
    .regex(pattern, { error })
    .transform((text) => {
      const [, amount, unit] = pattern.exec(text)!;
      return Math.round(Number(amount) * units[unit!]!);
    });
}

/** In milliseconds once parsed. */
export const duration = quantity({ ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000, d: 86_400_000 }, '30s');

/** In bytes once parsed. */
export const size = quantity(
  { B: 1, kB: 1e3, KB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40 },
  '2GiB',
);

export const httpUrl = z.url({ protocol: /^https?$/, error: 'Expected an http:// or https:// URL' });

export function isLoopback(host: string): boolean {
  return /^(localhost|127\.\d+\.\d+\.\d+|::1|\[::1\])$/i.test(host);
}

/** The keys of anything that can sign in to Azure with Entra instead of a key. */
export const entraKeys = {
  auth: z
    .enum(['managed_identity', 'workload_identity', 'azure_cli'])
    .optional()
    .describe('Sign in with Microsoft Entra, by this kind of credential.'),
  client_id: z.string().optional().describe('The client id of a user-assigned or workload identity.'),
};

export type EntraSettings = z.output<z.ZodObject<typeof entraKeys>>;
