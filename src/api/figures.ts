import { summarize, type Summary, type Tally } from '../model/stats.ts';

/** A tally's summary, with the API's field names. */
export function figuresOf(tally: Tally): Omit<Summary, 'passRate'> & { pass_rate: number | null } {
  const { passRate, ...figures } = summarize(tally);
  return { ...figures, pass_rate: passRate };
}
