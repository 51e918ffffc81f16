import { z } from 'zod';

export const historySourceSchema = z.strictObject({
  type: z.literal('app_insights'),
  resource_id: z.string().describe('The Azure resource id of the Application Insights resource.'),
  query: z.string().optional().describe('KQL that gives one row per turn.'),
});

export type HistorySource = z.output<typeof historySourceSchema>;
