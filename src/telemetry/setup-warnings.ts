import { warnOccasionally } from './logger.ts';

/** Scoring goes on, but the app or the config makes it less useful or more costly than it should be. */
export interface SetupWarning {
  cause: 'sent_twice' | 'no_conversation_id' | 'too_many_values';
  /** The eval, dimension or config key that it is about. */
  subject: string;
  /** The effect and the fix. */
  message: string;
}

/** Long enough to be seen by someone who looks because of the log line. */
const SHOWN_FOR_MS = 3_600_000;

const latest = new Map<string, { warning: SetupWarning; at: number }>();

/** Logs it at most once a minute, and shows it in the status, and so in the dashboard and `doctor`. */
export function warnAboutSetup(warning: SetupWarning, fields: object = {}): void {
  const { cause, subject, message } = warning;
  const key = `${cause} ${subject}`;
  latest.set(key, { warning, at: Date.now() });
  warnOccasionally(key, { cause, subject, ...fields }, message);
}

export function setupWarnings(now: number): SetupWarning[] {
  return [...latest.values()].filter(({ at }) => now - at < SHOWN_FOR_MS).map(({ warning }) => warning);
}
