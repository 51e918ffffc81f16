import type { dashboardRoutes } from '../../api/dashboard.ts';
import type { Choices } from '../../api/dashboard-shapes.ts';
import type { Handlers } from '../../api/route.ts';
import { UserError } from '../../model/errors.ts';
import { LabelStore } from '../../store/labels.ts';
import { ResultReader, type TurnRecord } from '../../store/results/reader.ts';
import { SOURCE_COLUMNS, sourceNames, storedCriteria } from '../../store/results/slice.ts';
import { findTurnIds, listedTurns, turnIdsOfTrace } from '../../store/results/turn-list.ts';
import { overviewOf } from './overview.ts';
import { turnDetail } from './turn.ts';

/** `found` holds one more than `limit` where there is another page. */
function nextAfter(found: number[], limit: number): number | null {
  return found.length > limit ? found[limit - 1]! : null;
}

/** They block while they query, so they run on a thread of their own. */
export function createDashboardHandlers(dataDir: string): Handlers<typeof dashboardRoutes> {
  let reader: ResultReader | undefined;
  let labelStore: LabelStore | undefined;
  const labels = (): LabelStore | undefined => (labelStore ??= LabelStore.ifPresent(dataDir));

  /** Undefined until a sidecar has written to the folder: it may hold only runs. */
  function results(): ResultReader | undefined {
    try {
      return (reader ??= new ResultReader(dataDir));
    } catch (error) {
      if (error instanceof UserError && error.code === 'no_data') return undefined;
      throw error;
    }
  }

  function recordOf(id: number): TurnRecord {
    const record = results()?.turn(id);
    if (!record) throw new UserError('not_found', `There is no turn ${id}.`, 'It may be past retention, or deleted.');
    return record;
  }

  return {
    getOverview: (request) => overviewOf(results()?.database, request, Date.now()),

    getChoices() {
      const database = results()?.database;
      const evals = [...Map.groupBy(database ? storedCriteria(database) : [], ({ evalName }) => evalName)];
      const sources = SOURCE_COLUMNS.map((column) => [column, database ? sourceNames(database, column) : []]);
      return {
        evals: evals.map(([name, all]) => ({ name, evaluators: [...new Set(all.map((one) => one.criterion.name))] })),
        sources: Object.fromEntries(sources) as Choices['sources'],
      };
    },

    listTurns({ trace_id, limit, after = Number.MAX_SAFE_INTEGER, ...filter }) {
      const database = results()?.database;
      if (!database) return { items: [], next: null };
      const ids = trace_id
        ? turnIdsOfTrace(database, trace_id.toLowerCase(), limit + 1, after)
        : findTurnIds(database, filter, limit + 1, after);
      return { items: listedTurns(database, ids.slice(0, limit)), next: nextAfter(ids, limit) };
    },

    getTurn: ({ turn }) => turnDetail(recordOf(turn), labels()),

    putLabel({ turn, result_id, mark }) {
      const record = recordOf(turn);
      const result = record.results.find(({ id }) => id === result_id);
      if (!result) throw new UserError('not_found', `Turn ${turn} has no such result.`);
      (labelStore ??= new LabelStore(dataDir)).set(record, result, mark);
      return { mark };
    },

    deleteLabel: ({ result_id }) => ({ deleted: labels()?.delete(result_id) ?? 0 }),

    listLabels({ limit, after }) {
      const found = labels()?.list(limit + 1, after) ?? [];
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
      return { items, next, evaluators: labels()?.countsByEvaluator() ?? [] };
    },

    listLabelledRows({ limit, after }) {
      const found =
        labels()
          ?.rows(after)
          .take(limit + 1)
          .toArray() ?? [];
      return {
        items: found.slice(0, limit).map(({ row }) => row),
        next: nextAfter(
          found.map(({ id }) => id),
          limit,
        ),
      };
    },
  };
}
