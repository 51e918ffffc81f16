import type { AddTurnsRequest } from '../../api/evals.ts';
import type { Asset } from '../../api/evals-shapes.ts';
import { UserError } from '../../model/errors.ts';
import { isObject, type JsonObject } from '../../model/json.ts';
import { rowFromTurn } from '../../model/row.ts';
import { HOUR_MS } from '../../model/time.ts';
import { createMasker } from '../../privacy/mask.ts';
import { ResultReader, type TurnRecord } from '../../store/results/reader.ts';
import { publishRows } from './catalogue.ts';
import type { RunStore } from './store/store.ts';

/** How far back among an eval's failures to look for ones that the dataset lacks. */
const MOST_FAILURES = 5000;

/** Tool arguments can hold a card number as a number, or an address as a key. */
function maskValue(value: unknown, mask: (text: string) => string): unknown {
  if (typeof value === 'string') return mask(value);
  if (typeof value === 'number' && Number.isInteger(value) && value > 1e9) {
    const masked = mask(String(value));
    return masked === String(value) ? value : masked;
  }
  if (Array.isArray(value)) return value.map((item) => maskValue(item, mask));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [mask(key), maskValue(item, mask)]));
}

function failedResults({ results }: TurnRecord, request: AddTurnsRequest): string[] {
  return results
    .filter(
      ({ evalName, outcome }) =>
        outcome.status === 'scored' && !outcome.passed && (request.eval ?? evalName) === evalName,
    )
    .map(({ criterion }) => criterion.name);
}

function turnsOfTrace(reader: ResultReader, traceId: string, spanId: string | undefined): TurnRecord[] {
  const all = reader
    .turnsOfTrace(traceId.toLowerCase())
    .filter((record) => (spanId ?? record.spanId) === record.spanId);
  const kept = all.filter(({ turn }) => turn !== null);
  // One answer may be stored at several levels, and the turn is the one that a row stands for.
  const turns = kept.filter(({ level }) => level === 'turn');
  if (kept.length > 0) return turns.length > 0 ? turns : kept;
  const why =
    all.length > 0 ? 'Its text was not kept, or its retention has ended.' : 'The sidecar has stored no turn of it.';
  throw new UserError('not_found', `Cannot add the trace ${traceId}. ${why}`, `See \`turnmark explain ${traceId}\`.`);
}

function findTurns(dataDir: string, request: AddTurnsRequest): TurnRecord[] {
  const { trace_ids, evaluator, lookback_hours } = request;
  if (trace_ids.length === 0 && request.eval === undefined) {
    throw new UserError('invalid_request', 'Name the turns to add, by trace id or by the eval that they failed.');
  }
  using reader = new ResultReader(dataDir);
  if (trace_ids.length > 0) return trace_ids.flatMap((id) => turnsOfTrace(reader, id, request.span_id));
  const known = reader.tallies();
  if (!known.some(({ evalName, name }) => evalName === request.eval && (evaluator ?? name) === name)) {
    const wanted = `${evaluator === undefined ? '' : `"${evaluator}" in `}the eval "${request.eval}"`;
    const present = known.map(({ evalName, name }) => `${evalName}/${name}`).join(', ') || 'none';
    throw new UserError(
      'not_found',
      `There are no live results of ${wanted}. Evals and evaluators with results: ${present}.`,
    );
  }
  const since = lookback_hours ? Date.now() - lookback_hours * HOUR_MS : 0;
  return reader
    .turns({ evalName: request.eval, failedOnly: true, limit: MOST_FAILURES })
    .filter((record) => record.turn !== null && record.receivedAt >= since)
    .filter((record) => evaluator === undefined || failedResults(record, request).includes(evaluator));
}

/** Publishes a version that has the latest one's rows and then the turns. A turn is never added twice. */
export function addTurns(
  store: RunStore,
  dataDir: string,
  request: AddTurnsRequest,
): { dataset: Asset; added: JsonObject[]; already_present: number } {
  const records = findTurns(dataDir, request);
  return store.atomically(() => {
    const [latest] = store.assets.versions('datasets', request.name);
    const base = latest && store.contents.get(latest.content!);
    const present = new Set<string>();
    for (const { json } of base?.columns.includes('source_trace_id') ? store.contents.rows(base.id) : []) {
      const { source_trace_id, source_span_id } = JSON.parse(json);
      present.add(`${source_trace_id} ${source_span_id}`);
    }
    const fresh = records.filter(({ traceId, spanId }) => present.size < present.add(`${traceId} ${spanId}`).size);
    const added = fresh.slice(0, request.limit).map((record) => ({
      ...(maskValue(rowFromTurn(record.turn!), createMasker('personal')) as JsonObject),
      source_trace_id: record.traceId,
      source_span_id: record.spanId,
      failed_evaluators: [...new Set(failedResults(record, request))],
    }));
    const already_present = records.length - fresh.length;
    if (added.length === 0) {
      if (latest) return { dataset: latest.asset, added, already_present };
      throw new UserError('not_found', `No turn whose text is still kept has failed "${request.eval}".`);
    }
    const id = store.contents.create('rows', base);
    store.contents.append(id, added, { seal: true });
    const dataset = publishRows(store, { name: request.name, tags: latest?.asset.tags }, id, { isFromTurns: true });
    return { dataset, added, already_present };
  });
}
