import { z } from 'zod';
import { duration, entraKeys, httpUrl, isLoopback, numeric } from '../scalars.ts';
import { checkWindow } from './time-window.ts';
import { isoTime } from './trigger.ts';

// The id becomes the path of a request that carries a token, so it can hold nothing that a URL treats specially.
const NAME = String.raw`[^/\\?#%\p{Cc}]*[^/\\?#%\p{Cc}. ]`;
const RESOURCE_ID = new RegExp(
  String.raw`^/subscriptions/[\w-]+/resourceGroups/${NAME}/providers/microsoft\.insights/components/${NAME}$`,
  'iu',
);

export const historySourceSchema = z
  .strictObject({
    type: z.literal('app_insights').describe('Past turns, read from Application Insights.'),
    resource_id: z
      .string()
      .refine((id) => id.length <= 1000 && RESOURCE_ID.test(id), {
        error: 'Expected /subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Insights/components/NAME',
      })
      .describe('The Azure resource id of the Application Insights resource.'),
    query: z
      .string()
      .min(1)
      .max(65_536)
      .optional()
      .describe('KQL that gives a row per turn, with `operation_Id`, `operation_ParentId` and `gen_ai_response_id`.'),
    service_name: z.string().optional().describe('Only turns of this `cloud_RoleName`.'),
    agent_name: z.string().optional().describe('Only turns of this agent.'),
    filter: z.string().optional().describe('A CEL expression over the turn.'),
    max_traces: numeric(z.int().nonnegative())
      .optional()
      .describe('A run takes the newest traces, up to this many. Without a trigger the default is 1,000.'),
    lookback_hours: numeric(z.int().min(1).max(87_600))
      .optional()
      .describe('A run on request takes this many hours before `end_time`, or before now. The default is 24.'),
    start_time: isoTime.optional().describe('A run on request takes turns from this time.'),
    end_time: isoTime.optional().describe('A run on request takes turns before this time.'),
  })
  .superRefine(checkWindow);

/** Only the config file can name the query host, so that an eval from the API cannot send the token elsewhere. */
export const historySchema = z
  .strictObject({
    endpoint: httpUrl
      .refine((url) => url.startsWith('https:') || isLoopback(URL.parse(url)?.hostname ?? ''), {
        error: 'An http:// endpoint is accepted on loopback only.',
      })
      .default('https://api.loganalytics.io')
      .describe('The Azure Monitor Logs query API of your cloud.'),
    ...entraKeys,
    delay: duration.prefault('10m').describe('How long to wait for ingestion before a window is read.'),
  })
  .describe('How evals with an `app_insights` source reach Azure. By default, with a managed identity.');

export type HistorySource = z.output<typeof historySourceSchema>;
export type HistoryConfig = z.output<typeof historySchema>;
