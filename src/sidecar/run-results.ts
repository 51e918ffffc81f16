import type { ResultsConfig } from '../config/sections/results.ts';
import type { ScoredTurn } from '../jobs/schedules/scheduled-run.ts';
import { addVerdicts, type Recorder } from '../pipeline/recorder.ts';
import type { TurnWrite } from '../store/results/batch.ts';

/**
 * Stores and exports a run's verdicts as live ones are, beside any that the turn already has. The store takes each
 * result once, so a run that is repeated after a crash exports nothing twice.
 */
export async function recordRunResults(
  recorder: Recorder,
  { evalName, settings, scored }: { evalName: string; settings: ResultsConfig; scored: ScoredTurn[] },
): Promise<void> {
  for (const { turn, verdicts } of scored) {
    const write: TurnWrite = { turn, receivedAt: Date.now(), joinsStoredTurn: true, results: [], pending: [] };
    for (const [probability, group] of Map.groupBy(verdicts, (verdict) => verdict.probability)) {
      addVerdicts(write, { evalName, probability }, group, settings);
    }
    if (write.results.length > 0) recorder.add(write);
  }
  if (!(await recorder.settled())) throw new Error('The sidecar stopped before the results were stored.');
}
