import type { dashboardRoutes } from '../../api/dashboard.ts';
import type { Choices } from '../../api/dashboard-shapes.ts';
import type { Handlers } from '../../api/route.ts';
import { UserError } from '../../model/errors.ts';
import type { Database } from '../../store/database/database.ts';
import { LabelStore } from '../../store/labels.ts';
import { addOpinions } from '../../store/results/opinions.ts';
import { turnRecords, type TurnRecord } from '../../store/results/reader.ts';
import { RESULTS } from '../../store/results/schema.ts';
import { SOURCE_COLUMNS, sourceNames, storedCriteria } from '../../store/results/slice.ts';
import type { Store } from '../../store/store.ts';
import { overviewOf } from './overview.ts';
import { dimensionChoices, withContext } from './turn-context.ts';
import { turnList } from './turn-list.ts';
import { turnDetail } from './turn.ts';

/** `found` holds one more than `limit` where there is another page. */
function nextAfter(found: number[], limit: number): number | null {
  return found.length > limit ? found[limit - 1]! : null;
}

/** On SQLite they block while they query, so they run on a thread of their own. */
export function createDashboardHandlers(store: Store, dimensions: string[] = []): Handlers<typeof dashboardRoutes> {
  const labels = new LabelStore(store);

  /** Undefined until a sidecar has written to the folder: it may hold only runs. */
  const results = (): Database | undefined => (store.has(RESULTS) ? store.database(RESULTS) : undefined);

  async function recordOf(id: number): Promise<TurnRecord> {
    const database = results();
    const [record] = database ? await turnRecords(database, [id]) : [];
    if (!record) throw new UserError('not_found', `There is no turn ${id}.`, 'It may be past retention, or deleted.');
    return record;
  }

  return {
    getOverview: (request) => overviewOf(results(), request, Date.now()),

    async getChoices() {
      const database = results();
      const evals = [...Map.groupBy(database ? await storedCriteria(database) : [], ({ evalName }) => evalName)];
      const sources = await Promise.all(
        SOURCE_COLUMNS.map(async (column) => [column, database ? await sourceNames(database, column) : []]),
      );
      return {
        evals: evals.map(([name, all]) => ({ name, evaluators: [...new Set(all.map((one) => one.criterion.name))] })),
        sources: Object.fromEntries(sources) as Choices['sources'],
        dimensions: await dimensionChoices(database, dimensions),
      };
    },

    listTurns(request) {
      const database = results();
      return database ? turnList(database, request, dimensions) : { items: [], next: null };
    },

    async getTurn({ turn }) {
      const record = await recordOf(turn);
      const detail = turnDetail(record, await labels.marksOf(record.results.map(({ id }) => id)));
      return (await withContext(results()!, [detail]))[0]!;
    },

    async putLabel({ turn, result_id, mark }) {
      const record = await recordOf(turn);
      const result = record.results.find(({ id }) => id === result_id);
      if (!result) throw new UserError('not_found', `Turn ${turn} has no such result.`);
      await labels.set(record, result, mark);
      const isBad = (result.outcome.status === 'scored' && !result.outcome.passed) === (mark === 'right');
      await addOpinions(results()!, [{ turnId: record.id, isBad, evalName: result.evalName }]);
      return { mark };
    },

    deleteLabel: async ({ result_id }) => ({ deleted: await labels.delete(result_id) }),

    async listLabels({ limit, after }) {
      const found = await labels.list(limit + 1, after);
      const items = found.slice(0, limit).map((label) => ({
        result_id: label.resultId,
        trace_id: label.traceId,
        eval: label.evalName,
        evaluator: label.name,
        query: label.query,
        verdict: label.verdict,
        mark: label.mark,
        created_at: label.time,
      }));
      const next = nextAfter(
        found.map(({ id }) => id),
        limit,
      );
      return { items, next, evaluators: await labels.countsByEvaluator() };
    },

    async listLabelledRows({ limit, after, trace_id }) {
      const found = await labels.rows({ after, limit: limit + 1, traceId: trace_id });
      return {
        items: found.slice(0, limit).flatMap(({ rows }) => rows),
        next: nextAfter(
          found.map(({ id }) => id),
          limit,
        ),
      };
    },
  };
}
