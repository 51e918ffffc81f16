import type { DatabaseSync } from 'node:sqlite';
import type { ResultsConfig } from '../config/sections/results.ts';
import type { ScoredTurn } from '../jobs/schedules/firing.ts';
import { traceKey } from '../store/results/schema.ts';
import type { Recorder } from '../pipeline/recorder.ts';

const SAME_TURN = 'trace_key = ? AND trace_id = ? AND answer_span_id = ? AND level = ?';

/**
 * Stores and exports a run's verdicts as live ones are, beside any that the turn already has. What is stored is never
 * recorded again, so a firing that is repeated after a crash exports nothing twice.
 */
export async function recordRunResults(
  { recorder, database }: { recorder: Recorder; database: DatabaseSync },
  { evalName, settings, scored }: { evalName: string; settings: ResultsConfig; scored: ScoredTurn[] },
): Promise<void> {
  const withText = database.prepare(
    `SELECT id, received_at FROM turns JOIN turn_texts ON turn_id = id WHERE ${SAME_TURN}`,
  );
  const storedResults = database.prepare(`SELECT name, fingerprint, status FROM turns
    CROSS JOIN results ON turn_id = turns.id JOIN criteria ON criteria.id = criterion_id WHERE ${SAME_TURN} AND eval_name = ?`);
  await recorder.settled();
  for (const { turn, verdicts } of scored) {
    const identity = [traceKey(turn.traceId), turn.traceId, turn.answerSpanId, turn.level];
    const known = storedResults.all(...identity, evalName);
    // A later run may still give a score where an earlier one gave a skip or an error.
    const fresh = verdicts.filter(({ criterion, outcome }) =>
      known.every(
        ({ name, fingerprint, status }) =>
          name !== criterion.name ||
          fingerprint !== criterion.fingerprint ||
          (status !== 'scored' && outcome.status === 'scored'),
      ),
    );
    if (fresh.length === 0) continue;
    const row = withText.get(...identity);
    // A new row bears the present time, since rows are pruned in the order of their ids.
    const stored = row
      ? { id: row.id as number, turn, receivedAt: row.received_at as number }
      : recorder.addTurn(turn, Date.now(), [], true);
    for (const [probability, group] of Map.groupBy(fresh, (verdict) => verdict.probability)) {
      recorder.addVerdicts(stored, evalName, group, probability, settings);
    }
  }
  await recorder.settled();
}
