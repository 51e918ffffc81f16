import { z } from 'zod';
import { entraKeys, httpUrl } from '../scalars.ts';

const commonKeys = {
  content: z.enum(['keep', 'redact', 'drop']).default('keep').describe('What becomes of conversation text.'),
  on_full: z.enum(['refuse', 'drop_oldest']).default('refuse').describe('What a full backlog does.'),
  ...entraKeys,
};

const appInsights = z.strictObject({
  connection_string: z.string().describe("The resource's connection string."),
  ...commonKeys,
});

const otlp = z.strictObject({
  endpoint: httpUrl.optional().describe('The base URL, to which `/v1/traces` and the like are added.'),
  compression: z.enum(['gzip', 'none']).default('gzip'),
  headers: z.record(z.string(), z.string()).default({}),
  ...commonKeys,
});

export type AppInsightsConfig = z.output<typeof appInsights> & { kind: 'app_insights'; name: string };
export type OtlpConfig = z.output<typeof otlp> & { kind: 'otlp'; name: string };
export type ExporterConfig = AppInsightsConfig | OtlpConfig;

export const exportersSchema = z
  .strictObject({ app_insights: appInsights.optional(), otlp: otlp.optional() })
  .transform((exporters) =>
    Object.entries(exporters).map(([name, settings]) => ({ ...settings, name, kind: name }) as ExporterConfig),
  );
