import { z } from 'zod';

// The ingestion service's schema and limits, written apart from the exporter's own.

const CONTENT_KEY =
  /^gen_ai\.(input\.messages|output\.messages|system_instructions|tool\.(definitions|call\.(arguments|result))|evaluation\.explanation)$/;

const text = (max: number) => z.string().max(max);
const required = (max: number) => text(max).min(1);
const duration = z.string().regex(/^(\d{1,3}\.)?([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,7})?$/);
const severityLevel = z.enum(['Verbose', 'Information', 'Warning', 'Error', 'Critical']).optional();
const properties = z
  .record(required(150), z.string())
  .refine(
    (all) =>
      Object.entries(all).every(([key, value]) => Buffer.byteLength(value) <= (CONTENT_KEY.test(key) ? 262_144 : 8192)),
    'a value is too long',
  )
  .optional();
const common = { ver: z.literal(2), properties, measurements: z.record(required(150), z.number()).optional() };

const BASE_DATA = {
  Request: z.strictObject({
    ...common,
    id: required(128),
    duration,
    responseCode: required(1024),
    success: z.boolean(),
    name: text(1024).optional(),
    url: text(2048).optional(),
    source: text(1024).optional(),
  }),
  RemoteDependency: z.strictObject({
    ...common,
    name: required(1024),
    duration,
    id: text(128).optional(),
    success: z.boolean().optional(),
    data: text(8192).optional(),
    type: text(1024).optional(),
    target: text(1024).optional(),
    resultCode: text(1024).optional(),
  }),
  Message: z.strictObject({ ...common, message: required(32_768), severityLevel }),
  Exception: z.strictObject({
    ...common,
    severityLevel,
    exceptions: z
      .array(
        z.strictObject({
          typeName: required(1024),
          message: required(32_768),
          stack: text(32_768).optional(),
          hasFullStack: z.boolean().optional(),
        }),
      )
      .min(1),
  }),
  Event: z.strictObject({ ...common, name: required(512) }),
  Metric: z.strictObject({
    ver: common.ver,
    properties,
    metrics: z.tuple([
      z.strictObject({
        name: required(1024),
        value: z.number(),
        kind: z.enum(['Measurement', 'Aggregation']).optional(),
        count: z.int().optional(),
        min: z.number().optional(),
        max: z.number().optional(),
      }),
    ]),
  }),
};

const TAG_LENGTHS = {
  'ai.operation.id': 128,
  'ai.operation.parentId': 128,
  'ai.operation.name': 1024,
  'ai.operation.syntheticSource': 1024,
  'ai.cloud.role': 256,
  'ai.cloud.roleInstance': 256,
  'ai.application.ver': 1024,
  'ai.session.id': 64,
  'ai.user.id': 128,
  'ai.user.authUserId': 1024,
  'ai.user.userAgent': 2048,
  'ai.location.ip': 46,
  'ai.device.id': 1024,
  'ai.device.model': 256,
};
const tags = z.strictObject(
  Object.fromEntries(Object.entries(TAG_LENGTHS).map(([tag, length]) => [tag, text(length).optional()])),
);

const ENVELOPES = new Map(
  Object.entries(BASE_DATA).map(([kind, baseData]) => [
    `Microsoft.ApplicationInsights.${kind}`,
    z.strictObject({
      ver: z.literal(1),
      name: z.string(),
      time: z.iso.datetime(),
      sampleRate: z.number().positive().max(100),
      iKey: z.string(),
      tags,
      data: z.strictObject({ baseType: z.literal(`${kind}Data`), baseData }),
    }),
  ]),
);

/** Why the service would refuse an envelope, if it would. */
export function envelopeFault(envelope: any, maxAgeMs: number): string | undefined {
  const parsed = ENVELOPES.get(envelope.name)?.safeParse(envelope);
  if (!parsed) return `Unknown envelope name ${envelope.name}`;
  if (!parsed.success) return z.prettifyError(parsed.error);
  if (Buffer.byteLength(JSON.stringify(envelope)) > 1_258_291) return 'The item is too large';
  const age = Date.now() - Date.parse(envelope.time);
  if (age > maxAgeMs) return "Field 'time' is older than the allowed min date";
  return age < -2 * 3_600_000 && maxAgeMs !== Infinity ? "Field 'time' is in the future" : undefined;
}
