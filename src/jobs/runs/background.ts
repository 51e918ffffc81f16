import { constants, getPriority, setPriority } from 'node:os';
import { followProxyVariables } from '../../config/proxy.ts';

/** Sets up a process that scores in the background. The sidecar, and the app beside it, come first. */
export function enterBackground(): void {
  setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
  followProxyVariables();
}
