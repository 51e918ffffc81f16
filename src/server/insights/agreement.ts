import type { Agreement, AgreementFigures } from '../../api/insights-shapes.ts';
import { kappa, type Confusion } from '../../jobs/runs/calibrate/agreement.ts';
import { wilsonInterval } from '../../model/stats.ts';
import type { Queries } from '../../store/database/database.ts';
import { opinionsIn } from '../../store/analysis/opinions.ts';
import type { Period } from '../../store/analysis/samples.ts';
import type { LabelStore } from '../../store/labels.ts';
import { storedCriteria, type Slice } from '../../store/results/slice.ts';

/** How many of one evaluator's verdicts of one kind a person thought good, or bad. */
interface Judgements {
  evalName: string;
  name: string;
  passed: 0 | 1;
  isGood: 0 | 1;
  count: number;
}

function figuresOf(rows: Judgements[]): AgreementFigures {
  const countOf = (passed: number, isGood: number): number =>
    rows.reduce((sum, row) => sum + (row.passed === passed && row.isGood === isGood ? row.count : 0), 0);
  const counts: Confusion = {
    truePasses: countOf(1, 1),
    trueFailures: countOf(0, 0),
    falsePasses: countOf(1, 0),
    falseFailures: countOf(0, 1),
  };
  const total = rows.reduce((sum, { count }) => sum + count, 0);
  const agreement = total === 0 ? null : (counts.truePasses + counts.trueFailures) / total;
  return {
    both_good: counts.truePasses,
    both_bad: counts.trueFailures,
    only_evaluator_passed: counts.falsePasses,
    only_evaluator_failed: counts.falseFailures,
    agreement,
    interval: agreement === null ? null : wilsonInterval(agreement, total),
    kappa: kappa(counts)?.value ?? null,
  };
}

/** Labels are few and outlive their turns, so all of them count, whatever the period. */
export async function agreementIn(database: Queries, labels: LabelStore, scope: Period & Slice): Promise<Agreement> {
  const { turns, verdicts } = await opinionsIn(database, scope);
  const criteria = new Map((await storedCriteria(database)).map((stored) => [stored.id, stored]));
  const fromUsers = verdicts.map(({ criterionId, passed, liked, count }): Judgements => {
    const { evalName, criterion } = criteria.get(criterionId)!;
    return { evalName, name: criterion.name, passed, isGood: liked, count };
  });
  const fromLabels = (await labels.countsByVerdict()).filter(({ evalName }) => (scope.eval ?? evalName) === evalName);
  const byEvaluator = Map.groupBy([...fromUsers, ...fromLabels], ({ evalName, name }) => `${evalName}\0${name}`);
  return {
    ...turns,
    evaluators: [...byEvaluator.values()].map((rows) => ({
      eval: rows[0]!.evalName,
      evaluator: rows[0]!.name,
      feedback: figuresOf(rows.filter((row) => fromUsers.includes(row))),
      labels: figuresOf(rows.filter((row) => !fromUsers.includes(row))),
    })),
  };
}
