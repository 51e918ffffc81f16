import { z } from 'zod';
import { flag } from './scalars.ts';
import { alertsSchema } from './sections/alerts.ts';
import { assemblySchema, conversationsSchema } from './sections/assembly.ts';
import { dimensionsSchema } from './sections/dimensions.ts';
import { evalSchema } from './sections/eval.ts';
import { evaluatorDeclarationSchema } from './sections/evaluators.ts';
import { exportersSchema } from './sections/exporters.ts';
import { historySchema } from './sections/history-source.ts';
import { judgeSchema, judgesSchema } from './sections/judge.ts';
import { kafkaSchema } from './sections/kafka.ts';
import { adminSchema, healthSchema, receiversSchema } from './sections/listeners.ts';
import { modelsSchema } from './sections/models.ts';
import { resultsSchema } from './sections/results.ts';
import { selfTracingSchema } from './sections/self-tracing.ts';
import { backlogSchema, indexSchema, retentionSchema } from './sections/storage.ts';
import { storeSchema } from './sections/store.ts';
import { targetsSchema } from './sections/targets.ts';

const sections = z.strictObject({
  data_dir: z.string().default('.turnmark').describe('The folder of the log and the stored results.'),
  store: storeSchema.optional().describe('Keeps results, runs and schedules in PostgreSQL, which sidecars can share.'),
  retention: retentionSchema.prefault({}),
  index: indexSchema.prefault({}).describe('What is worked out from stored turns in the background.'),
  backlog: backlogSchema.prefault({}),
  kafka: kafkaSchema.optional().describe('Keeps the log in Kafka, where many Turnmarks share the work.'),
  receivers: receiversSchema.prefault({}),
  admin: adminSchema.prefault({}).describe('The dashboard, `/api/v1`, `/metrics`, `/healthz` and `/readyz`.'),
  health: healthSchema.optional(),
  assembly: assemblySchema.prefault({}),
  conversations: conversationsSchema.prefault({}),
  dimensions: dimensionsSchema.default([]).describe('Span or resource attributes to split, filter and export by.'),
  exporters: exportersSchema.prefault({}),
  results: resultsSchema.prefault({}),
  judge: judgeSchema.prefault({}),
  judges: judgesSchema.default({}).describe('Further judges, each with the keys of `judge`, for evals to name.'),
  models: modelsSchema.prefault({}).describe('Small models that run on this machine, once they are pulled.'),
  history: historySchema.optional(),
  alerts: alertsSchema.optional(),
  self_tracing: selfTracingSchema.optional().describe("Sends traces of Turnmark's own scoring."),
  targets: targetsSchema.default({}).describe('How `eval run start` reaches an agent or model.'),
  evaluators: z.array(evaluatorDeclarationSchema).default([]).describe('Custom evaluators.'),
  evals: z.array(evalSchema).optional().describe('Which turns to score, with which evaluators.'),
  default_eval: flag
    .optional()
    .describe('Whether the eval `default` runs beside yours. By default, an eval of yours on traces replaces it.'),
  evals_file: z.string().optional().describe('An `azure.eval.yaml` with further evals and evaluators.'),
});

const withStore = sections.refine(({ kafka, store }) => !kafka || store, {
  path: ['kafka'],
  error: 'Kafka needs store.url: a PostgreSQL database that the workers share. See docs/scaling.md.',
});

/** A role switches off the other role's sections, so that one file serves both. */
export const configSchema = withStore.overwrite((settings) => {
  const role = settings.kafka?.role;
  if (role === 'worker') Object.assign(settings.receivers, { http: false, grpc: false });
  if (role === 'receiver') Object.assign(settings, { exporters: [], alerts: undefined });
  return settings;
});
