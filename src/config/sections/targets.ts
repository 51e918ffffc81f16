import { z } from 'zod';
import { duration, entraKeys, flag, httpUrl, numeric } from '../scalars.ts';

const commonKeys = {
  concurrency: numeric(z.int().positive()).prefault(8).describe('The most rows being answered at once.'),
  timeout: duration.prefault('2m').describe('How long one answer may take.'),
  telemetry: z.literal('otlp').optional().describe("Scores the turn in the agent's own trace, instead of its reply."),
  telemetry_wait: duration.prefault('20s').describe('How long after a reply its trace may arrive.'),
};

const httpKeys = {
  headers: z.record(z.string(), z.string()).default({}).describe('Further request headers.'),
  api_key: z
    .string()
    .optional()
    .describe('Sent to this target only: as a bearer token, or to Azure OpenAI as `api-key`.'),
  ...entraKeys,
  scope: z.string().default('https://ai.azure.com/.default').describe('The scope of the Entra token.'),
};

const apiTarget = z.strictObject({
  api: z.enum(['chat', 'responses']).describe("OpenAI's Chat Completions API, or its Responses API."),
  base_url: httpUrl.describe('The URL to which `/chat/completions` or `/responses` is added.'),
  model: z.string().optional().describe('The `model` of each request.'),
  instructions: z.string().optional().describe('A system prompt to send with each row.'),
  body: z
    .record(z.string(), z.unknown())
    .default({})
    .describe('Further fields of each request; for a `url`, the whole JSON body.'),
  ...httpKeys,
  ...commonKeys,
});

const httpTarget = z.strictObject({
  url: httpUrl.describe('Where each row is posted.'),
  body: z
    .union([z.record(z.string(), z.unknown()), z.array(z.unknown())])
    .default({ query: '{{item.query}}' })
    .describe('The JSON to post. Its strings may hold `{{item.<column>}}`, `{{conversation_id}}` and `{{history}}`.'),
  response_path: z
    .string()
    .optional()
    .describe('Where the answer is in the reply, as in `choices[0].text`. By default, the whole reply.'),
  ...httpKeys,
  ...commonKeys,
});

const commandTarget = z.strictObject({
  command: z
    .array(z.string())
    .min(1)
    .describe('A program and its arguments. It reads a row as JSON on stdin, and prints the answer.'),
  keep_alive: flag.optional().describe('The program stays running, and answers each line with a line of JSON.'),
  ...commonKeys,
});

export const targetsSchema = z.record(
  z.string(),
  z.union([apiTarget, httpTarget, commandTarget], {
    error: 'Expected {api, base_url, model}, {url, body, response_path} or {command}',
  }),
);

export type ApiTarget = z.output<typeof apiTarget>;
export type HttpTarget = z.output<typeof httpTarget>;
export type CommandTarget = z.output<typeof commandTarget>;
export type TargetConfig = ApiTarget | HttpTarget | CommandTarget;
