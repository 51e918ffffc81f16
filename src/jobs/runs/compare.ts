import type { Change, Comparison, Run, RunItem } from '../../api/evals-shapes.ts';
import { keyOf, marksOf, NO_RESULT, requestOf, type Marks } from './marks.ts';
import { getRun, sourceRow } from './run.ts';
import type { RunStore } from './store/store.ts';
import { runView } from './views.ts';

export interface ComparedRun {
  /** The run's id, or the name of the file that it was exported to. */
  label: string;
  run?: Run | undefined;
  items: Iterable<RunItem> | AsyncIterable<RunItem>;
}

interface MarkedRun extends Omit<ComparedRun, 'items'> {
  /** In the order of each row's marks. */
  evaluators: string[];
  rows: Iterable<Marks>;
  /** By id, at least for these rows. */
  queriesOf(ids: string[]): Map<string, string>;
}

type Flip = Omit<Comparison['flips'][0], 'query'>;

const MAX_FLIPS = 1000;
const QUERY_PREVIEW = 200;

const isScored = (status: string): boolean => status === 'p' || status === 'f';
const previewOf = (row: RunItem['datasource_item']): string => requestOf(row).query?.slice(0, QUERY_PREVIEW) ?? '';

class Pairs {
  paired = 0;
  lost = 0;
  baselinePasses = 0;
  regressed = 0;
  improved = 0;
  scoreChange = 0;

  /** Says how the verdict flipped, where it did. */
  add(before: string, after: string, scoreChange: number): 'regressed' | 'improved' | undefined {
    if (!isScored(before) || after === NO_RESULT) return undefined;
    if (!isScored(after)) {
      this.lost++;
      return undefined;
    }
    this.paired++;
    this.scoreChange += scoreChange;
    if (before === 'p') this.baselinePasses++;
    if (before === after) return undefined;
    const flip = before === 'p' ? 'regressed' : 'improved';
    this[flip]++;
    return flip;
  }

  change(): Change {
    const { paired, lost, baselinePasses, regressed, improved } = this;
    const rate = (count: number): number | null => (paired === 0 ? null : count / paired);
    // Agresti and Min's interval for paired proportions: half a row is added to each of the four cells.
    const [size, gain, flips] = [paired + 2, improved - regressed, improved + regressed + 1];
    const half = (1.959964 * Math.sqrt(flips - gain ** 2 / size)) / size;
    const [low, high] = [Math.max(-1, gain / size - half), Math.min(1, gain / size + half)];
    return {
      paired,
      lost,
      baseline_pass_rate: rate(baselinePasses),
      candidate_pass_rate: rate(baselinePasses + gain),
      change: rate(gain),
      interval: paired === 0 ? null : { low, high },
      regressed,
      improved,
      verdict: paired === 0 ? 'not_compared' : high < 0 ? 'worse' : low > 0 ? 'better' : 'no_clear_change',
    };
  }
}

function changedEvaluators(baseline: Run | undefined, candidate: Run | undefined): string[] {
  return (candidate?.per_testing_criteria_results ?? []).flatMap(({ testing_criteria: name, fingerprint }) => {
    const before = baseline?.per_testing_criteria_results?.find(
      (other) => other.testing_criteria === name,
    )?.fingerprint;
    return before && before !== fingerprint
      ? [`${name} had another version, judge model or setting in the baseline.`]
      : [];
  });
}

/** Gives a function that hands out each row once. Rows that ask the same come in their order. */
function takeByKey(rows: Marks[]): (key: string) => Marks | undefined {
  const first = new Map<string, number | undefined>();
  const next = rows.map((): number | undefined => undefined);
  for (let index = rows.length - 1; index >= 0; index--) {
    const [, key] = rows[index]!;
    next[index] = first.get(key);
    first.set(key, index);
  }
  return (key) => {
    const index = first.get(key);
    if (index === undefined) return undefined;
    first.set(key, next[index]);
    return rows[index];
  };
}

function compare(baseline: MarkedRun, candidate: MarkedRun): Comparison {
  const baselineRows = [...baseline.rows];
  const take = takeByKey(baselineRows);
  const overall = new Pairs();
  const evaluators = candidate.evaluators.map((name, index) => ({
    name,
    index,
    earlier: baseline.evaluators.indexOf(name),
    pairs: new Pairs(),
  }));
  const rows = { paired: 0, baseline_only: baselineRows.length, candidate_only: 0 };
  const flips: Record<'regressed' | 'improved', Flip[]> = { regressed: [], improved: [] };
  let hasMoreFlips = false;
  for (const [id, key, status, statuses, scores] of candidate.rows) {
    const before = take(key);
    if (!before) {
      rows.candidate_only++;
      continue;
    }
    rows.paired++;
    rows.baseline_only--;
    const [baselineId, , statusBefore, statusesBefore, scoresBefore] = before;
    overall.add(statusBefore, status, 0);
    const flip: Flip = { item_id: id, baseline_item_id: baselineId, regressed: [], improved: [] };
    for (const { name, index, earlier, pairs } of evaluators) {
      const scoreChange = (scores[index] ?? 0) - (scoresBefore[earlier] ?? 0);
      const way = pairs.add(statusesBefore[earlier] ?? NO_RESULT, statuses[index] ?? NO_RESULT, scoreChange);
      if (way) flip[way].push(name);
    }
    const list = flip.regressed.length > 0 ? flips.regressed : flip.improved.length > 0 ? flips.improved : undefined;
    if (list?.length === MAX_FLIPS) hasMoreFlips = true;
    else list?.push(flip);
  }
  const listed = [...flips.regressed, ...flips.improved];
  const queries = candidate.queriesOf(listed.map(({ item_id }) => item_id));
  const unfinished = [baseline, candidate].filter(({ run }) => run && run.status !== 'completed');
  return {
    baseline: baseline.label,
    candidate: candidate.label,
    rows,
    overall: overall.change(),
    evaluators: evaluators.map(({ name, pairs }) => ({
      name,
      ...pairs.change(),
      mean_change: pairs.paired === 0 ? null : pairs.scoreChange / pairs.paired,
    })),
    flips: listed.map((flip) => ({ ...flip, query: queries.get(flip.item_id) ?? '' })),
    notes: [
      ...changedEvaluators(baseline.run, candidate.run),
      ...unfinished.map(({ label }) => `${label} did not complete, so only its finished rows are compared.`),
      ...(hasMoreFlips
        ? [`Every row is counted, but at most ${MAX_FLIPS} that regressed and ${MAX_FLIPS} that improved are listed.`]
        : []),
    ],
  };
}

async function markItems({ label, run, items }: ComparedRun): Promise<MarkedRun> {
  const evaluators: string[] = [];
  const rows: Marks[] = [];
  const queries = new Map<string, string>();
  for await (const { id, status, results, datasource_item: row } of items) {
    for (const { name } of results) if (!evaluators.includes(name)) evaluators.push(name);
    const inOrder = evaluators.map((name) => results.find((result) => result.name === name));
    rows.push(marksOf({ id, key: keyOf(row), status }, inOrder));
    queries.set(id, previewOf(row));
  }
  return { label, run, evaluators, rows, queriesOf: () => queries };
}

function storedMarks(store: RunStore, id: string): MarkedRun {
  const run = getRun(store, id);
  return {
    label: id,
    run: runView(run),
    evaluators: run.plan.criteria.map(({ name }) => name),
    rows: store.items.marks(run),
    queriesOf(ids) {
      if (run.content === null) return new Map();
      const { holds } = store.contents.get(run.content);
      const rows = store.contents.rowsAt(run.content, ids.map(Number));
      return new Map(rows.map(({ position, json }) => [String(position), previewOf(sourceRow(holds, json))]));
    },
  };
}

/** Pairs the rows of two runs, wherever they come from. */
export async function compareRuns(baseline: ComparedRun, candidate: ComparedRun): Promise<Comparison> {
  return compare(await markItems(baseline), await markItems(candidate));
}

/** The same for two runs of one store, without reading their rows or reasons. */
export function compareStoredRuns(store: RunStore, baselineId: string, candidateId: string): Comparison {
  return compare(storedMarks(store, baselineId), storedMarks(store, candidateId));
}
