// Labels and feedback on their way to the risk model. Any process may add one, and a sidecar takes them from here.
import type { Database } from '../database/database.ts';
import { readState, updateState } from './state.ts';

const OPINIONS = 'risk_opinions';
const MOST_WAITING = 500;

/** What a person thought of a turn. */
export interface Opinion {
  turnId: number;
  isBad: boolean;
  /** For a label on one eval's verdict. A user's feedback is for every eval. */
  evalName?: string | undefined;
}

export async function addOpinions(database: Database, opinions: Opinion[]): Promise<void> {
  if (opinions.length === 0) return;
  await updateState<Opinion[]>(database, OPINIONS, (waiting = []) => [...waiting, ...opinions].slice(-MOST_WAITING));
}

export async function takeOpinions(database: Database): Promise<Opinion[]> {
  let taken = (await readState<Opinion[]>(database, OPINIONS)) ?? [];
  if (taken.length === 0) return taken;
  await updateState<Opinion[]>(database, OPINIONS, (waiting = []) => {
    taken = waiting;
    return [];
  });
  return taken;
}
