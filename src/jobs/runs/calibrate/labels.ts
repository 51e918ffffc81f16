import { UserError } from '../../../model/errors.ts';
import { isObject, tryParseJson, type JsonObject } from '../../../model/json.ts';
import type { Scale } from '../../../model/result.ts';
import { readDataset } from '../datasets/read.ts';

/** A number runs the same way as the evaluator's own scores. `true` is a pass, whichever way those run. */
export type Label = number | 'pass' | 'fail';

export interface LabelledRow {
  file: string;
  line: number;
  /** Without its labels, so that no evaluator can read them. */
  row: JsonObject;
  labels: Map<string, Label>;
}

const LABEL_COLUMN = /^human\.(.+)/i;
const WORDS = new Map<string, Label>([
  ['pass', 'pass'],
  ['passed', 'pass'],
  ['fail', 'fail'],
  ['failed', 'fail'],
  ['true', 'pass'],
  ['yes', 1],
  ['false', 'fail'],
  ['no', 0],
]);

/** `Task Adherence` is `task_adherence`. */
export function labelName(written: string): string {
  return written.trim().toLowerCase().replaceAll(' ', '_');
}

/** Null for a blank, and undefined for something that is no label. */
function readLabel(value: unknown): Label | null | undefined {
  if (value === null || typeof value === 'number') return value;
  if (typeof value === 'boolean') return value ? 'pass' : 'fail';
  if (typeof value !== 'string') return undefined;
  const text = value.normalize('NFKC').trim().toLowerCase();
  if (/^(?:|n\/?a|nan|null|none|-)$/.test(text)) return null;
  // A spreadsheet writes a decimal comma in much of the world.
  return /^-?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?$/.test(text) ? Number(text.replace(',', '.')) : WORDS.get(text);
}

export interface LabelledRows {
  rows: LabelledRow[];
  /** For each `human.*` column with a value that is no label, the first such. It is an error only if that column is used. */
  faults: Map<string, UserError>;
}

/** Reads every row first, so that a bad one is found before anything is spent. */
export async function readLabelledRows(files: string[]): Promise<LabelledRows> {
  const rows: LabelledRow[] = [];
  const faults = new Map<string, UserError>();
  for (const file of files) {
    for await (const {
      row: { human, ...columns },
      line,
    } of readDataset(file)) {
      const nested = typeof human === 'string' ? tryParseJson(human) : human;
      const given = Object.entries(isObject(nested) ? nested : {});
      const row: JsonObject = {};
      for (const [column, value] of Object.entries(columns)) {
        const name = LABEL_COLUMN.exec(column)?.[1];
        if (name === undefined) row[column] = value;
        else given.push([name, value]);
      }
      const labels = new Map<string, Label>();
      for (const [written, value] of given) {
        const name = labelName(written);
        const label = readLabel(value);
        if (label != null) labels.set(name, label);
        else if (label === undefined && !faults.has(name)) {
          const problem = `${file}:${line}: human.${name} must be a number, true, false, pass or fail.`;
          faults.set(name, new UserError('invalid_dataset', problem));
        }
      }
      if (labels.size > 0) rows.push({ file, line, row, labels });
    }
  }
  if (rows.length > 0) return { rows, faults };
  const example = 'Give rows a column such as human.groundedness, or an object such as "human": {"groundedness": 1}.';
  throw (
    faults.values().next().value ??
    new UserError('invalid_dataset', `No row of ${files.join(', ')} has a label.`, example)
  );
}

export interface LabelScale {
  isBinary: boolean;
  min: number;
  max: number;
  /** The worst label that counts as a pass. */
  threshold: number;
  numberOf(label: Label): number;
}

/** Ratings that look like the evaluator's own scale pass at its threshold; others pass from their middle. */
export function labelScaleOf(labels: Label[], scale: Scale, threshold: number | undefined): LabelScale {
  const numbers = labels.filter((label) => typeof label === 'number');
  const isBinary = numbers.every((label) => label === 0 || label === 1);
  const min = isBinary ? 0 : numbers.reduce((a, b) => Math.min(a, b));
  const max = isBinary ? 1 : numbers.reduce((a, b) => Math.max(a, b));
  const [worst, best] = scale.direction === 'increase' ? [min, max] : [max, min];
  const isSameScale =
    scale.type === 'ordinal' &&
    min >= scale.min &&
    max <= scale.max &&
    (max > scale.threshold || scale.direction === 'decrease');
  const [lowest, highest] =
    isBinary || !isSameScale
      ? [worst, best]
      : scale.direction === 'increase'
        ? [scale.min, scale.max]
        : [scale.max, scale.min];
  return {
    isBinary,
    min,
    max,
    threshold: isBinary ? best : (threshold ?? (isSameScale ? scale.threshold : (min + max) / 2)),
    numberOf: (label) => (label === 'pass' ? highest : label === 'fail' ? lowest : label),
  };
}
