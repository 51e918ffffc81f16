import { pagesOf, type Content } from '../../store/runs/contents.ts';
import type { RunStore } from '../../store/runs/store.ts';
import type { RunPlan } from './run.ts';

/**
 * The rows that a run scores, with each `plan.repeat` times in a row. Every attempt is then an item of its own, which
 * gates count, `resume` takes up and comparisons pair like any other.
 */
export async function repeatedRows(store: RunStore, content: Content, plan: RunPlan): Promise<Content> {
  const { repeat = 1, maxSamples } = plan;
  if (repeat === 1) return content;
  // Declare all the columns, because the run was planned with those of the rows beyond its cap too.
  const id = await store.contents.create(content.holds, { ...content, id: 0, fingerprint: '', size: 0 });
  const last = maxSamples || Infinity;
  for await (const page of pagesOf((after, limit) => store.contents.page(content.id, after, limit))) {
    const rows = page
      .filter(({ position }) => position <= last)
      .flatMap(({ json }) => Array(repeat).fill(JSON.parse(json)));
    if (rows.length === 0) break;
    await store.transaction((tx) => tx.contents.append(id, rows, { seal: false }));
  }
  await store.transaction((tx) => tx.contents.append(id, [], { seal: true }));
  return store.contents.get(id);
}
