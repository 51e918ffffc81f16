import type { z } from 'zod';

interface WindowKeys {
  lookback_hours?: number | undefined;
  start_time?: string | undefined;
  end_time?: string | undefined;
}

/** For any source whose turns are chosen by time. */
export function checkWindow({ lookback_hours, start_time, end_time }: WindowKeys, context: z.RefinementCtx): void {
  const complain = (key: keyof WindowKeys, message: string): void =>
    context.addIssue({ code: 'custom', path: [key], message });
  if (lookback_hours && start_time) complain('lookback_hours', 'Give `lookback_hours` or `start_time`, not both.');
  if (start_time && end_time && Date.parse(end_time) <= Date.parse(start_time))
    complain('end_time', 'It must be later than `start_time`.');
}
