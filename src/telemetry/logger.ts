import { destination, pino, type Logger } from 'pino';

/** JSON lines on stderr. Never give it conversation text, a key or a token. */
export const logger: Logger = pino(
  { base: null, formatters: { level: (level) => ({ level }) }, timestamp: pino.stdTimeFunctions.isoTime },
  // On a full disk, lines wait up to this length and further ones are lost, but the process goes on.
  destination({ fd: 2, sync: true, maxLength: 2 ** 20 }).on('error', () => {}),
);

const lastWarnedAt = new Map<string, number>();

/** For a condition that can recur with every request: says it at most once a minute per `key`. */
export function warnOccasionally(key: string, fields: object, message: string): void {
  const now = Date.now();
  if (now - (lastWarnedAt.get(key) ?? 0) < 60_000) return;
  lastWarnedAt.set(key, now);
  logger.warn(fields, message);
}
