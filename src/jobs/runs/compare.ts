import type { Listing } from '../../api/evals.ts';
import { rowChange, type Comparison, type RowChange, type Run, type RunItem } from '../../api/evals-shapes.ts';
import { formatCount } from '../../model/format.ts';
import { skipped, type Outcome } from '../../model/result.ts';
import { isScored, Pairs, type Flip } from './pairs.ts';
import { getRun, sourceRow } from './run.ts';
import {
  keyOf,
  requestOf,
  rowLetter,
  scoreVectorOf,
  STATUS_OF,
  type Letter,
  type ScoreVector,
} from '../../store/runs/score-vector.ts';
import type { RunStore } from '../../store/runs/store.ts';
import { outcomeOfView, runView } from './views.ts';

export interface ComparedRun {
  /** The run's id, or the name of the file that it was exported to. */
  label: string;
  run?: Run | undefined;
  items: Iterable<RunItem> | AsyncIterable<RunItem>;
}

interface Side extends Omit<ComparedRun, 'items'> {
  /** In the order of each row's letters. */
  evaluators: string[];
  rows: ScoreVector[];
  /** By id, at least for these rows. */
  queriesOf(ids: string[]): Promise<Map<string, string>>;
}

type Listed<List extends 'flips' | 'unpaired'> = Omit<Comparison[List][0], 'query'>;

const DEFAULT_LIMIT = 1000;
const DEFAULT_KINDS = rowChange.exclude(['unchanged', 'unscored']).options;
const FLIPS: Flip[] = ['regressed', 'newly_failed', 'lost', 'improved', 'newly_passed'];
const QUERY_PREVIEW = 200;
const NO_RESULT = skipped('missing_input', 'The exported row has no result of this evaluator.');

const previewOf = (row: RunItem['datasource_item']): string => requestOf(row).query?.slice(0, QUERY_PREVIEW) ?? '';
const letterAt = ([, , , letters]: ScoreVector, index: number): Letter => (letters[index] ?? 's') as Letter;
const statusOf = ([, , isBlank, letters]: ScoreVector): RunItem['status'] =>
  STATUS_OF[rowLetter(letters, isBlank === 1)];

/** The row's verdict by the evaluators at `indexes` alone. */
function verdictOf(row: ScoreVector, indexes: number[]): Letter {
  let letters = '';
  for (const index of indexes) letters += letterAt(row, index);
  return rowLetter(letters, row[2] === 1);
}

function totalsOf({ rows, run }: Side): Comparison['totals']['baseline'] {
  const counts = { passed: 0, failed: 0, errored: 0, skipped: 0 };
  for (const row of rows) counts[statusOf(row)]++;
  const scored = counts.passed + counts.failed;
  // The run's own rate is weighted where the app sampled its traces.
  const own = rows.length === run?.result_counts?.total ? run.pass_rate : undefined;
  return { total: rows.length, ...counts, pass_rate: own ?? (scored === 0 ? null : counts.passed / scored) };
}

function scoringDifferences(baseline: Side, candidate: Side): Comparison['scoring'] {
  const fingerprintIn = ({ run }: Side, name: string): string | undefined =>
    run?.per_testing_criteria_results?.find(({ testing_criteria }) => testing_criteria === name)?.fingerprint;
  return {
    added: candidate.evaluators.filter((name) => !baseline.evaluators.includes(name)),
    removed: baseline.evaluators.filter((name) => !candidate.evaluators.includes(name)),
    changed: candidate.evaluators.filter((name) => {
      const [before, after] = [fingerprintIn(baseline, name), fingerprintIn(candidate, name)];
      return before && after && before !== after;
    }),
  };
}

const attemptsOf = ({ run }: Side): number => run?.repeats?.attempts ?? 1;

function costOf({ run }: Side): Comparison['cost']['baseline'] {
  return run?.usage ? { judge: run.judge, judge_models: run.judge_models, usage: run.usage } : null;
}

function haveSameAnswers({ run: before }: Side, { run: after }: Side): boolean {
  const asksTarget =
    after?.data_source?.target !== undefined && ['dataset', 'local'].includes(String(after.data_source.type));
  const [one, other] = [before, after].map((run) => [run?.id, run?.rescores].filter(Boolean));
  return !asksTarget || one!.some((id) => other!.includes(id));
}

function isCutShort({ run, rows }: Side): boolean {
  return run !== undefined && (run.status !== 'completed' || rows.length < run.result_counts?.total);
}

function notesOn(sides: Side[], { added, removed, changed }: Comparison['scoring']): string[] {
  const differences = [
    ...removed.map((name) => `only the baseline has ${name}`),
    ...added.map((name) => `only the candidate has ${name}`),
    ...changed.map((name) => `${name} had another version, judge model or setting in the baseline`),
  ];
  const notes = differences.length > 0 ? [`The two runs were scored differently: ${differences.join('; ')}.`] : [];
  if (added.length + removed.length > 0) notes.push('Whole rows are compared by the evaluators that both have.');
  for (const { label, rows } of sides.filter(isCutShort)) {
    notes.push(`${label} holds only part of a run, so ${formatCount(rows.length)} of its rows are compared.`);
  }
  return notes;
}

/** For each candidate row, the index of its baseline row, or -1. Rows that ask the same are paired in their order. */
function pairByKey(baseline: ScoreVector[], candidate: ScoreVector[]): Int32Array {
  const partners = new Int32Array(candidate.length).fill(-1);
  // Two runs usually hold the same rows in the same order, and those need no index.
  let same = 0;
  for (; same < candidate.length && baseline[same]?.[1] === candidate[same]![1]; same++) partners[same] = same;
  const first = new Map<string, number>();
  const next = new Int32Array(baseline.length);
  for (let index = baseline.length - 1; index >= same; index--) {
    const key = baseline[index]![1];
    next[index] = first.get(key) ?? -1;
    first.set(key, index);
  }
  for (let index = same; index < candidate.length; index++) {
    const key = candidate[index]![1];
    const partner = (partners[index] = first.get(key) ?? -1);
    if (partner >= 0) first.set(key, next[partner]!);
  }
  return partners;
}

function byKind<Row extends { change: RowChange }>(rows: Row[]): Row[] {
  return rows.toSorted((a, b) => rowChange.options.indexOf(a.change) - rowChange.options.indexOf(b.change));
}

async function compare(baseline: Side, candidate: Side, listing: Listing): Promise<Comparison> {
  const { changes: kinds = DEFAULT_KINDS as RowChange[], offset = 0, limit = DEFAULT_LIMIT } = listing;
  const evaluators = candidate.evaluators.map((name, index) => {
    return { name, index, earlier: baseline.evaluators.indexOf(name), pairs: new Pairs() };
  });
  const shared = evaluators.filter(({ earlier }) => earlier >= 0);
  const [indexesBefore, indexesAfter] = [shared.map(({ earlier }) => earlier), shared.map(({ index }) => index)];
  const overall = new Pairs();
  const changes = Object.fromEntries(rowChange.options.map((kind) => [kind, 0])) as Comparison['changes'];
  const flips: Listed<'flips'>[] = [];
  const unpaired: Listed<'unpaired'>[] = [];
  /** Counts a row, and says whether it is among those to list. */
  const count = (kind: RowChange): boolean =>
    ++changes[kind] > offset && changes[kind] <= offset + limit && kinds.includes(kind);

  const partners = pairByKey(baseline.rows, candidate.rows);
  const isPaired = new Uint8Array(baseline.rows.length);
  for (const [place, row] of candidate.rows.entries()) {
    const [item_id, , , , scores] = row;
    const before = baseline.rows[partners[place]!];
    if (!before) {
      // A row that the baseline lacks cannot have regressed, unless the baseline was cut short before reaching it.
      if (isCutShort(baseline)) {
        overall.add('s', verdictOf(row, indexesAfter));
        for (const { index, pairs } of shared) pairs.add('s', letterAt(row, index));
      }
      if (count('candidate_only')) unpaired.push({ change: 'candidate_only', item_id, status: statusOf(row) });
      continue;
    }
    isPaired[partners[place]!] = 1;
    const verdict = verdictOf(row, indexesAfter);
    const rowFlip = overall.add(verdictOf(before, indexesBefore), verdict);
    const ways = shared.map(({ index, earlier, pairs }) =>
      pairs.add(letterAt(before, earlier), letterAt(row, index), (scores[index] ?? 0) - (before[4][earlier] ?? 0)),
    );
    const change =
      FLIPS.find((flip) => flip === rowFlip || ways.includes(flip)) ?? (isScored(verdict) ? 'unchanged' : 'unscored');
    if (!count(change)) continue;
    const named = FLIPS.map((flip) => [flip, shared.filter((_, at) => ways[at] === flip).map(({ name }) => name)]);
    const statuses = { before: statusOf(before), after: statusOf(row) };
    flips.push({ change, item_id, baseline_item_id: before[0], ...statuses, ...Object.fromEntries(named) });
  }
  for (const [place, row] of baseline.rows.entries()) {
    if (isPaired[place]) continue;
    overall.drop(verdictOf(row, indexesBefore));
    for (const { earlier, pairs } of shared) pairs.drop(letterAt(row, earlier));
    if (count('baseline_only')) unpaired.push({ change: 'baseline_only', item_id: row[0], status: statusOf(row) });
  }

  const isGone = ({ change }: Listed<'unpaired'>): boolean => change === 'baseline_only';
  const idsOf = (rows: { item_id: string }[]): string[] => rows.map(({ item_id }) => item_id);
  const queries = await candidate.queriesOf(idsOf([...flips, ...unpaired.filter((row) => !isGone(row))]));
  const goneQueries = await baseline.queriesOf(idsOf(unpaired.filter(isGone)));
  const scoring = scoringDifferences(baseline, candidate);
  const notes = notesOn([baseline, candidate], scoring);
  const repeat = Math.min(attemptsOf(baseline), attemptsOf(candidate));
  if (scoring.changed.length > 0 && !haveSameAnswers(baseline, candidate)) {
    notes.push(
      'The agent answered each run afresh, so its answers may differ too. `run start --rescore` keeps them the same.',
    );
  }
  if (listing.limit === undefined && kinds.some((kind) => changes[kind] > offset + limit)) {
    notes.push(`Every row is counted, but at most ${formatCount(limit)} of each kind are listed.`);
  }
  return {
    baseline: baseline.label,
    candidate: candidate.label,
    totals: { baseline: totalsOf(baseline), candidate: totalsOf(candidate) },
    cost: { baseline: costOf(baseline), candidate: costOf(candidate) },
    rows: {
      paired: candidate.rows.length - changes.candidate_only,
      baseline_only: changes.baseline_only,
      candidate_only: changes.candidate_only,
    },
    changes,
    overall: overall.change(scoring.changed.length + scoring.removed.length === 0, repeat),
    evaluators: evaluators.map(({ name, pairs }) => {
      return { name, ...pairs.change(!scoring.changed.includes(name), repeat), mean_change: pairs.meanChange };
    }),
    scoring,
    flips: byKind(flips).map((row) => ({ ...row, query: queries.get(row.item_id) ?? '' })),
    unpaired: byKind(unpaired).map((row) => ({
      ...row,
      query: (isGone(row) ? goneQueries : queries).get(row.item_id) ?? '',
    })),
    notes,
  };
}

async function sideOfItems({ label, run, items }: ComparedRun): Promise<Side> {
  const evaluators = run?.per_testing_criteria_results?.map(({ testing_criteria }) => testing_criteria) ?? [];
  const rows: ScoreVector[] = [];
  const queries = new Map<string, string>();
  for await (const { id, blank_answer: isBlank = false, results, datasource_item: row } of items) {
    for (const { name } of results) if (!evaluators.includes(name)) evaluators.push(name);
    const outcomes = evaluators.map((name): Outcome => {
      const found = results.find((result) => result.name === name);
      return found ? outcomeOfView(found) : NO_RESULT;
    });
    rows.push(scoreVectorOf(id, { key: keyOf(row), isBlank, outcomes }));
    queries.set(id, previewOf(row));
  }
  return { label, run, evaluators, rows, queriesOf: async () => queries };
}

async function storedSide(store: RunStore, id: string): Promise<Side> {
  const run = await getRun(store, id);
  return {
    label: id,
    run: runView(run),
    evaluators: run.plan.criteria.map(({ name }) => name),
    rows: await store.items.scoreVectors(run),
    async queriesOf(ids) {
      if (run.content === null) return new Map();
      const { holds } = await store.contents.get(run.content);
      const rows = store.contents.rowsAt(run.content, ids.map(Number));
      return new Map(
        await Array.fromAsync(
          rows,
          ({ position, json }) => [String(position), previewOf(sourceRow(holds, json))] as const,
        ),
      );
    },
  };
}

/** Pairs the rows of two runs, wherever they come from. */
export async function compareRuns(
  baseline: ComparedRun,
  candidate: ComparedRun,
  listing: Listing = {},
): Promise<Comparison> {
  return compare(await sideOfItems(baseline), await sideOfItems(candidate), listing);
}

/** The same for two runs of one store, without reading their rows or reasons. */
export async function compareStoredRuns(
  store: RunStore,
  baselineId: string,
  candidateId: string,
  listing: Listing,
): Promise<Comparison> {
  return compare(await storedSide(store, baselineId), await storedSide(store, candidateId), listing);
}
