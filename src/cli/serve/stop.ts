import type { Sidecar } from '../../sidecar/sidecar.ts';
import { logger } from '../../telemetry/logger.ts';

/** The deadline for a stop that a full disk holds up. It is longer than the stages' own grace times together. */
const GIVE_UP_MS = 28_000;

/** Drains at SIGTERM or SIGINT. Ending sooner loses nothing, since all unfinished work is on disk. */
export async function stopOnSignal(starting: Promise<Sidecar>, onSignal?: () => void): Promise<void> {
  const signal = await new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
  onSignal?.();
  logger.info({ signal }, 'Stopping');
  // One Ctrl-C arrives twice, from the terminal and from `npm run`. So only a later signal forces an exit.
  setTimeout(() => process.on('SIGINT', () => process.exit(1)), 500).unref();
  setTimeout(() => {
    logger.error('Could not stop in time; unfinished work resumes at the next start');
    process.exit(1);
  }, GIVE_UP_MS).unref();
  await (await starting.catch(() => undefined))?.stop();
}
