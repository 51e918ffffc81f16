import { hash } from 'node:crypto';
import type { Change, Comparison, ItemStatus, Run, RunItem } from '../api/evals-shapes.ts';
import { textOf } from '../model/row-messages.ts';
import { turnFromRow } from '../model/row.ts';

export interface ComparedRun {
  /** The run's id, or the name of the file that it was exported to. */
  label: string;
  run?: Run | undefined;
  items: Iterable<RunItem> | AsyncIterable<RunItem>;
}

interface Mark {
  status: ItemStatus;
  score: number | null;
}

interface BaselineRow {
  id: string;
  status: ItemStatus;
  results: (Mark & { name: string })[];
}

const MAX_FLIPS = 1000;
const QUERY_PREVIEW = 200;

const isScored = ({ status }: Pick<Mark, 'status'>): boolean => status === 'passed' || status === 'failed';

class Pairs {
  paired = 0;
  lost = 0;
  baselinePasses = 0;
  regressed = 0;
  improved = 0;
  scoreChange = 0;

  /** Says how the verdict flipped, where it did. */
  add(before: Mark, after: Mark): 'regressed' | 'improved' | undefined {
    if (!isScored(before)) return undefined;
    if (!isScored(after)) {
      this.lost++;
      return undefined;
    }
    this.paired++;
    this.scoreChange += (after.score ?? 0) - (before.score ?? 0);
    if (before.status === 'passed') this.baselinePasses++;
    if (before.status === after.status) return undefined;
    const flip = before.status === 'passed' ? 'regressed' : 'improved';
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

/** A row is known by its `id` and by what the user said, since answers, prompts and context change between runs. */
function identify(row: RunItem['datasource_item']): { key: string; query: string } {
  const { history, query } = turnFromRow({ query: row.query, messages: row.messages, conversation: row.conversation });
  const earlier = history.filter(({ role }) => role === 'user').map(textOf);
  const id = typeof row.id === 'number' || typeof row.id === 'string' ? String(row.id) : '';
  // Turns whose text is gone would otherwise all ask the same.
  return { key: hash('sha1', JSON.stringify([id, earlier, query ?? row.trace_id]), 'base64'), query: query ?? '' };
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

/** Pairs the rows of two runs. Rows that ask the same are paired in their order. */
export async function compareRuns(baseline: ComparedRun, candidate: ComparedRun): Promise<Comparison> {
  const waiting = new Map<string, { rows: BaselineRow[]; taken: number }>();
  const rows = { paired: 0, baseline_only: 0, candidate_only: 0 };
  for await (const { id, status, results, datasource_item } of baseline.items) {
    const row = { id, status, results: results.map(({ name, status, score }) => ({ name, status, score })) };
    const { key } = identify(datasource_item);
    if (!waiting.get(key)?.rows.push(row)) waiting.set(key, { rows: [row], taken: 0 });
    rows.baseline_only++;
  }

  const overall = new Pairs();
  const evaluators = new Map<string, Pairs>();
  const flips: Record<'regressed' | 'improved', Comparison['flips']> = { regressed: [], improved: [] };
  for await (const item of candidate.items) {
    for (const { name } of item.results) if (!evaluators.has(name)) evaluators.set(name, new Pairs());
    const { key, query } = identify(item.datasource_item);
    const same = waiting.get(key);
    const before = same?.rows[same.taken++];
    if (!before) {
      rows.candidate_only++;
      continue;
    }
    rows.paired++;
    rows.baseline_only--;
    overall.add({ status: before.status, score: null }, { status: item.status, score: null });
    const names = { regressed: [] as string[], improved: [] as string[] };
    for (const result of item.results) {
      const earlier = before.results.find(({ name }) => name === result.name);
      const flip = earlier && evaluators.get(result.name)!.add(earlier, result);
      if (flip) names[flip].push(result.name);
    }
    const list = names.regressed.length > 0 ? flips.regressed : names.improved.length > 0 ? flips.improved : undefined;
    if (list && list.length < MAX_FLIPS) {
      list.push({ item_id: item.id, baseline_item_id: before.id, query: query.slice(0, QUERY_PREVIEW), ...names });
    }
  }
  const unfinished = [baseline, candidate].filter(({ run }) => run && run.status !== 'completed');
  return {
    baseline: baseline.label,
    candidate: candidate.label,
    rows,
    overall: overall.change(),
    evaluators: [...evaluators].map(([name, pairs]) => ({
      name,
      ...pairs.change(),
      mean_change: pairs.paired === 0 ? null : pairs.scoreChange / pairs.paired,
    })),
    flips: [...flips.regressed, ...flips.improved],
    notes: [
      ...changedEvaluators(baseline.run, candidate.run),
      ...unfinished.map(({ label }) => `${label} did not complete, so only its finished rows are compared.`),
    ],
  };
}
