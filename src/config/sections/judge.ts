import { z } from 'zod';
import { duration, flag, entraKeys, httpUrl, numeric } from '../scalars.ts';
import { judgeBudgetKeys } from './judge-budget.ts';

const endpoint = httpUrl.refine((url) => !URL.parse(url)?.username && !URL.parse(url)?.password, {
  error: 'Put the credential in `api_key`, not in the URL.',
});
// A key read from a file often ends in a line break.
const apiKey = z
  .string()
  .trim()
  .regex(/^[ -~]*$/, { error: 'The value holds a character that cannot be sent in a header.' });

const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, { error: 'This is not a valid name for a header.' });

const hasOneCredential = ({ api_key, auth }: { api_key?: string; auth?: string }): boolean => !(api_key && auth);
const oneCredential = { path: ['auth'], error: 'Set `api_key` or `auth`, not both.' };

const contentSafetySchema = z
  .strictObject({
    endpoint: endpoint.describe('Such as `https://NAME.cognitiveservices.azure.com`.'),
    api_key: apiKey.optional().describe('Sent to `endpoint` only.'),
    ...entraKeys,
  })
  .refine(hasOneCredential, oneCredential);

export const judgeSchema = z
  .strictObject({
    base_url: endpoint.optional().describe('An OpenAI-compatible endpoint.'),
    model: z.string().min(1).optional().describe('The model, or on Azure the deployment name.'),
    api_key: apiKey.optional().describe('Sent to `base_url` only.'),
    ...entraKeys,
    headers: z.record(headerName, apiKey).default({}).describe('Sent to `base_url` with every call, for a gateway.'),
    concurrency: numeric(z.int().positive()).prefault(32).describe('The most calls in flight.'),
    // Node's fetch gives up at five minutes whatever it is asked for.
    timeout: duration
      .refine((ms) => ms <= 300_000, 'Expected 5m at most')
      .prefault('2m')
      .describe('How long one call may take, up to 5m.'),
    max_input_tokens: numeric(z.int().min(200)).prefault(32_000).describe('A longer turn is shortened for the judge.'),
    reuse_replies: flag
      .optional()
      .describe('`false` asks again even if the same request was answered in the last hour.'),
    reasoning_effort: z.string().optional().describe('Passed to a reasoning model, such as `low`.'),
    content: z
      .enum(['mask_secrets', 'redact', 'keep'])
      .default('mask_secrets')
      .describe('What the judge is sent: credentials masked, personal data masked too, or the text as it is.'),
    content_safety: contentSafetySchema
      .optional()
      .describe('An Azure AI Content Safety resource, which then scores the safety evaluators that it covers.'),
    ...judgeBudgetKeys,
  })
  .refine(hasOneCredential, oneCredential);

export const judgesSchema = z.record(
  z.string().regex(/^[\w-]+$/, { error: "A judge's name has letters, digits, _ and - only." }),
  judgeSchema,
);

export interface Judges {
  judge: JudgeConfig;
  judges?: Record<string, JudgeConfig> | undefined;
}

/** The config key of a named judge, such as `judges.strong`. It is also the name of that judge's queue and budget. */
export function judgeKeyOf(name: string | undefined): string {
  return name === undefined ? 'judge' : `judges.${name}`;
}

export function judgesByKey({ judge, judges = {} }: Judges): Map<string, JudgeConfig> {
  return new Map([
    ['judge', judge],
    ...Object.entries(judges).map(([name, named]) => [judgeKeyOf(name), named] as const),
  ]);
}

export type JudgeConfig = z.output<typeof judgeSchema>;
export type ContentSafetyConfig = z.output<typeof contentSafetySchema>;

/** The settings of the judge that an eval uses. A name that the config lacks is refused when the eval is compiled. */
export function judgeOf(config: Judges, { judge }: { judge?: string | undefined }): JudgeConfig {
  return judgesByKey(config).get(judgeKeyOf(judge)) ?? config.judge;
}
