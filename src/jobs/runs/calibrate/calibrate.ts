import { hash } from 'node:crypto';
import type { Config } from '../../../config/load.ts';
import { evalSchema, type EvaluatorReference } from '../../../config/sections/eval.ts';
import type { Evaluators } from '../../../evaluate/evaluators.ts';
import { UserError } from '../../../model/errors.ts';
import type { Criterion, ErrorCause, Verdict } from '../../../model/result.ts';
import { turnFromRow } from '../../../model/row.ts';
import { scoreTurn, type Scorer } from '../../../model/scorer.ts';
import { judgeOf } from '../../../config/sections/judge.ts';
import { readLabelledRows, type LabelledRow } from './labels.ts';
import { pairEvaluators } from './pairing.ts';
import { calibrationOf, type Calibration } from './report.ts';

export interface CalibrateOptions {
  /** `EVALUATOR` or `EVALUATOR=LABEL`. */
  evaluator?: string[];
  eval?: string;
  model?: string;
  separateCalls?: boolean;
  maxRows?: number;
  labelThreshold?: number;
  worst: number;
  onProgress?: (done: number, total: number) => void;
}

export interface CalibrationReport {
  rows: number;
  evaluators: Calibration[];
  unused_labels: string[];
}

const OUTAGES = new Set<ErrorCause>(['judge_auth', 'judge_quota', 'judge_unavailable']);
/** Give up after this many calls have failed from an outage with none answered. */
const OUTAGE_LIMIT = 5;

/** The same rows on every run, spread over the files, since labelled files are often sorted by label. */
function sampleOf(rows: LabelledRow[], size: number): LabelledRow[] {
  if (rows.length <= size) return rows;
  const drawn = rows.map((_row, index) => ({ index, lot: hash('sha256', String(index)) }));
  const chosen = new Set(
    drawn
      .toSorted((a, b) => (a.lot < b.lot ? -1 : 1))
      .slice(0, size)
      .map(({ index }) => index),
  );
  return rows.filter((_row, index) => chosen.has(index));
}

function withModel(reference: EvaluatorReference, model: string | undefined): EvaluatorReference {
  if (model === undefined) return reference;
  const { deployment_name: _replaced, ...parameters } = reference.initialization_parameters;
  return { ...reference, initialization_parameters: { ...parameters, model } };
}

async function scoreRows(
  rows: LabelledRow[],
  scorer: Scorer,
  isWanted: (row: LabelledRow, criterion: Criterion) => boolean,
  { concurrency, onProgress }: { concurrency: number; onProgress: CalibrateOptions['onProgress'] },
): Promise<Verdict[][]> {
  const verdicts: Verdict[][] = [];
  const queue = rows.entries();
  let [done, answered, lost] = [0, 0, 0];
  const work = async (): Promise<void> => {
    for (const [index, row] of queue) {
      verdicts[index] = await scoreTurn(scorer, turnFromRow(row.row), {
        admit: (criterion) => isWanted(row, criterion),
      });
      for (const { criterion, outcome, usage } of verdicts[index]) {
        // A judge's verdict that was decided without a call says nothing of an outage.
        if (outcome.status !== 'errored' && !usage) continue;
        if (outcome.status !== 'errored' || !OUTAGES.has(outcome.cause)) answered += criterion.judgeModel ? 1 : 0;
        else if (++lost >= OUTAGE_LIMIT && answered === 0) throw new UserError(outcome.cause, outcome.detail);
      }
      onProgress?.(++done, rows.length);
    }
  };
  await Promise.all(Array.from({ length: concurrency }, work));
  return verdicts;
}

/** Scores labelled rows, each only by the evaluators that it has a label for, and compares. */
export async function calibrate(
  files: string[],
  config: Config,
  evaluators: Evaluators,
  options: CalibrateOptions,
): Promise<CalibrationReport> {
  const { rows: all, faults } = await readLabelledRows(files);
  const labels = [...new Set([...all.flatMap((row) => [...row.labels.keys()]), ...faults.keys()])];
  const pairings = await pairEvaluators(labels, config, options.evaluator ?? [], options.eval);
  for (const { label } of pairings) if (faults.has(label)) throw faults.get(label)!;
  // `turnmark labels export` gives a row for each eval where two share the name of a result.
  const isOfEval = ({ row }: LabelledRow): boolean =>
    options.eval === undefined || (row.eval ?? options.eval) === options.eval;
  const rows = sampleOf(
    all.filter((row) => isOfEval(row) && pairings.some(({ label }) => row.labels.has(label))),
    options.maxRows ?? Infinity,
  );

  // One evaluator may be compared with two labels, and is still run once.
  const keyOf = ({ name, evaluator }: EvaluatorReference): string => `${name} ${evaluator}`;
  const references = new Map(pairings.map(({ reference }) => [keyOf(reference), withModel(reference, options.model)]));
  const base = config.evals.find(({ name }) => name === options.eval);
  const owners = pairings.flatMap(
    ({ reference }) => config.evals.find((each) => each.evaluators.includes(reference)) ?? [],
  );
  const judges = new Set((base ? [base] : owners).map(({ judge }) => judge));
  if (judges.size > 1) {
    throw new UserError('usage', 'These evaluators belong to evals with different judges.', 'Name one with --eval.');
  }
  const definition = {
    ...(base ?? evalSchema.parse({ name: 'calibrate', evaluators: [...references.values()] })),
    evaluators: [...references.values()],
    judge: [...judges][0],
    separate_calls: options.separateCalls ?? base?.separate_calls,
  };
  const columns = [...new Set(rows.flatMap(({ row }) => Object.keys(row)))];
  const scorer = await evaluators.compile(definition, { declarations: config.evaluators, columns });
  const compared = pairings.map(({ reference, label }) => ({
    label,
    criterion: scorer.criteria[[...references.keys()].indexOf(keyOf(reference))]!,
  }));

  const isWanted = (row: LabelledRow, { name }: Criterion): boolean =>
    compared.some(({ label, criterion }) => criterion.name === name && row.labels.has(label));
  const verdicts = await scoreRows(rows, scorer, isWanted, {
    concurrency: judgeOf(config, definition).concurrency,
    onProgress: options.onProgress,
  });
  return {
    rows: rows.length,
    evaluators: compared.map(({ criterion, label }) => {
      const observations = rows.flatMap((row, index) =>
        row.labels.has(label)
          ? [{ row, outcome: verdicts[index]!.find((verdict) => verdict.criterion.name === criterion.name)!.outcome }]
          : [],
      );
      return calibrationOf(criterion, label, observations, options);
    }),
    unused_labels: labels.filter((label) => !pairings.some((pairing) => pairing.label === label)),
  };
}
