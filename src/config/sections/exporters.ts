import { z } from 'zod';
import { parseConnectionString } from '../connection-string.ts';
import { messageOf } from '../../model/errors.ts';
import { isObject } from '../../model/json.ts';
import { duration, entraKeys, httpUrl, isLoopback, numeric, size } from '../scalars.ts';

const commonKeys = {
  send: z.enum(['all', 'results']).default('all').describe('`results` sends only the scores.'),
  content: z
    .enum(['keep', 'redact', 'drop'])
    .default('keep')
    .describe('`redact` masks personal data and credentials; `drop` sends only attributes known to hold no text.'),
  hash_key: z
    .string()
    .min(16)
    .optional()
    .describe('The secret for hashing personal ids. By default each data folder makes its own.'),
  on_full: z
    .enum(['refuse', 'drop_oldest'])
    .default('refuse')
    .describe("With a full backlog, refuse new requests or give up this exporter's oldest records."),
  compression: z.enum(['gzip', 'none']).default('gzip').describe('How request bodies are compressed.'),
  concurrency: numeric(z.int().min(1).max(256)).prefault(16).describe('The most batches under way at once.'),
  timeout: duration
    .refine((milliseconds) => milliseconds > 0, 'Expected a time above zero')
    .prefault('15s')
    .describe('How long a request may take before it is tried again.'),
  set_aside_size: size.prefault('256MiB').describe('How much refused telemetry is kept for sending again.'),
  ...entraKeys,
};

function complaintOf(check: () => unknown): string | undefined {
  try {
    check();
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

const connectionString = z.string().superRefine((text, context) => {
  const message = complaintOf(() => parseConnectionString(text));
  if (message) context.addIssue({ code: 'custom', message });
});

const appInsights = z.strictObject({
  connection_string: connectionString.describe("The resource's connection string."),
  ...commonKeys,
});

// A secret that is mounted from a file often ends in a line break.
const headers = z.record(z.string(), z.string().trim()).superRefine((all, context) => {
  for (const [name, value] of Object.entries(all)) {
    // Importing `node:http` would load all of `fetch`, a tenth of the time that a short command takes.
    const { validateHeaderName, validateHeaderValue } = process.getBuiltinModule('node:http');
    if (complaintOf(() => [validateHeaderName(name), validateHeaderValue(name, value)])) {
      context.addIssue({ code: 'custom', path: [name], message: 'Not a valid HTTP header name and value' });
    }
  }
});

const otlp = z
  .strictObject({
    endpoint: httpUrl.optional().describe('The base URL, to which `/v1/traces` and the like are added.'),
    traces_endpoint: httpUrl.optional().describe('The full URL for spans.'),
    logs_endpoint: httpUrl.optional().describe('The full URL for logs and events.'),
    metrics_endpoint: httpUrl.optional().describe('The full URL for metrics.'),
    headers: headers.default({}).describe('Sent with every request, and never logged.'),
    auth_scope: z.string().default('https://monitor.azure.com/.default').describe('The Entra scope, with `auth`.'),
    ...commonKeys,
  })
  .superRefine((settings, context) => {
    const complain = (message: string, ...path: string[]): void => context.addIssue({ code: 'custom', path, message });
    const keys = (['endpoint', 'traces_endpoint', 'logs_endpoint', 'metrics_endpoint'] as const).filter(
      (key) => settings[key] !== undefined,
    );
    if (keys.length === 0) complain('Set endpoint, or traces_endpoint, logs_endpoint or metrics_endpoint');
    for (const key of keys) {
      const url = URL.parse(settings[key]!);
      if (settings.auth && url?.protocol === 'http:' && !isLoopback(url.hostname)) {
        complain('An Entra token is sent over https:// only', key);
      }
      if (key === 'endpoint' && url && /\/v1\/(traces|logs|metrics)\/?$/.test(url.pathname)) {
        complain('Expected a base URL without /v1/...; a full URL goes in traces_endpoint and the like', key);
      }
    }
  });

/** Each kind's keys, under the name that it has in `exporters`. Its code is in `export/KIND/destination.ts`. */
const KINDS = {
  app_insights: appInsights.optional().describe('Sends to Application Insights.'),
  otlp: otlp.optional().describe('Sends to an OTLP/HTTP endpoint, in protobuf.'),
};

type Kind = keyof typeof KINDS;
export type ExporterConfig<Of extends Kind = Kind> = {
  [Each in Of]: NonNullable<z.output<(typeof KINDS)[Each]>> & { kind: Each; name: string };
}[Of];

const NAME = new RegExp(`^(${Object.keys(KINDS).join('|')})(/\\w[\\w.-]*)?$`);
const kindOf = (name: string): Kind | undefined => NAME.exec(name)?.[1] as Kind | undefined;
const anyKind = z.union(Object.values(KINDS).map((kind) => kind.unwrap()));

/** Checks an exporter such as `otlp/backup` against the kind in its name, which the schema `anyKind` cannot see. */
function checkByName(exporters: unknown, context: z.RefinementCtx): unknown {
  for (const [name, settings] of isObject(exporters) ? Object.entries(exporters) : []) {
    const kind = kindOf(name);
    if (!kind) context.addIssue({ code: 'unrecognized_keys', keys: [name] });
    const issues = kind && KINDS[kind].safeParse(settings, { reportInput: true }).error?.issues;
    for (const issue of issues ?? []) context.addIssue({ ...issue, path: [name, ...issue.path] });
  }
  return exporters;
}

export const exportersSchema = z
  .preprocess(checkByName, z.object(KINDS).catchall(anyKind.describe('A further exporter, named like `otlp/backup`.')))
  .transform((exporters) =>
    Object.entries(exporters).map(([name, settings]) => ({ ...settings, name, kind: kindOf(name) }) as ExporterConfig),
  );
