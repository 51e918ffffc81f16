import { z } from 'zod';
import { duration, flag, httpUrl, numeric } from '../scalars.ts';

const share = numeric(z.number().min(0).max(1));
const minSample = (count: number, what: string): z.ZodPrefault<z.ZodType<number>> =>
  numeric(z.int().positive()).prefault(count).describe(`The fewest ${what} for an alert.`);

const webhook = z.strictObject({
  name: z.string().min(1).optional().describe("Its name in an eval's `alerts`."),
  url: httpUrl.describe('Where to post. It is treated as a secret.'),
  format: z.enum(['json', 'slack', 'teams']).default('json').describe('The shape of the body.'),
  headers: z.record(z.string(), z.string()).default({}).describe('Sent with every request.'),
});

export const qualityRuleSchema = z.strictObject({
  floor: share.optional().describe('Alert when a pass rate is below this.'),
  baseline: flag.prefault(true).describe('Alert when a pass rate is clearly below that of the day before.'),
  window: duration.prefault('2h').describe('The period of the pass rate.'),
  min_sample: minSample(50, 'scores in the window'),
});

const failing = z.strictObject({
  error_rate: share.prefault(0.25).describe("Alert when at least this share of an evaluator's results are errors."),
  window: duration.prefault('30m').describe('The period of the error rate.'),
  min_sample: minSample(10, 'results in the window'),
});

const coverage = z.strictObject({
  floor: share.prefault(0.75).describe("Alert when less than this share of an evaluator's results have a score."),
  window: duration.prefault('30m').describe('The period of the coverage.'),
  min_sample: minSample(10, 'results in the window'),
});

const traffic = z.strictObject({
  silence: duration.prefault('30m').describe('Alert when an eval has had no turn for this long.'),
  min_sample: minSample(20, 'turns in an equal period before the silence'),
});

const webhookName = z.string().min(1);

export const evalAlertsSchema = z.record(
  z.string(),
  z.strictObject({
    floor: share.optional().describe('Alert when its pass rate is below this, instead of `alerts.quality.floor`.'),
    to: z
      .union([webhookName, z.array(webhookName).min(1)])
      .optional()
      .describe('The named webhooks that its alerts go to, instead of all.'),
  }),
);

export const alertsSchema = z.strictObject({
  webhooks: z
    .array(webhook)
    .min(1)
    .refine((all) => all.every(({ name }, index) => !name || all.findIndex((other) => other.name === name) === index), {
      error: 'Two webhooks have the same name.',
    })
    .describe("Each alert goes to all of these, unless an eval's `alerts` say which."),
  quality: z
    .union([qualityRuleSchema, z.literal(false)])
    .prefault({})
    .describe('Quality fell. `false` switches it off.'),
  failing: z
    .union([failing, z.literal(false)])
    .prefault({})
    .describe('An evaluator is failing. `false` switches it off.'),
  coverage: z
    .union([coverage, z.literal(false)])
    .prefault({})
    .describe('Many turns cannot be scored. `false` switches it off.'),
  problems: flag
    .prefault(true)
    .describe('Alert when the judge or an exporter is failing, or a budget leaves turns out.'),
  traffic: z
    .union([traffic, z.literal(false)])
    .prefault({})
    .describe('Traffic stopped. `false` switches it off.'),
  cool_down: duration.prefault('1h').describe('The least time before an alert repeats.'),
  check_every: duration.prefault('1m').describe('How often the rules are checked.'),
  dashboard_url: httpUrl.optional().describe("The dashboard's public address, for links."),
});

export type AlertsConfig = z.output<typeof alertsSchema>;
export type EvalAlerts = z.output<typeof evalAlertsSchema>;
export type Webhook = z.output<typeof webhook>;
