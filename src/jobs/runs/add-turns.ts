import type { AddTurnsRequest } from '../../api/evals.ts';
import type { Asset } from '../../api/evals-shapes.ts';
import { JOINED_TRACES } from '../../model/conversation.ts';
import { UserError } from '../../model/errors.ts';
import { isObject, type JsonObject } from '../../model/json.ts';
import { textOf } from '../../model/row-messages.ts';
import type { Turn } from '../../model/turn.ts';
import { rowFromTurn } from '../../model/row.ts';
import { HOUR_MS } from '../../model/time.ts';
import { createMasker } from '../../privacy/mask.ts';
import type { Queries } from '../../store/database/database.ts';
import { tallies, turnRecords, turnsOfTrace, type TurnRecord } from '../../store/results/reader.ts';
import { RESULTS } from '../../store/results/schema.ts';
import { findTurnIds } from '../../store/results/turn-list.ts';
import type { StoredRow } from '../../store/runs/contents.ts';
import { requestOf } from '../../store/runs/score-vector.ts';
import { RunStore } from '../../store/runs/store.ts';
import type { Store } from '../../store/store.ts';
import { originOf, originsIn, publishRows } from './catalogue.ts';
import { distinctTexts } from '../generate/distinct.ts';
import { hasBlankAnswer } from './totals.ts';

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

/** Why a stored turn cannot become a dataset row. A failed or unfinished turn can, because it still has a request. */
function whyUnusable({ turn }: TurnRecord): string | undefined {
  if (turn === null) return 'Its text was not kept, or its retention has ended.';
  const { query, response, skip } = turn;
  const isWhole = !skip || skip.reason === 'turn_failed' || skip.reason === 'unfinished' || hasBlankAnswer(turn);
  if (query?.trim() && isWhole && (response !== null || skip)) return undefined;
  return skip?.detail ?? 'It has no content.';
}

async function usableTurns(
  database: Queries,
  traceId: string,
  { span_id, level }: AddTurnsRequest,
): Promise<TurnRecord[]> {
  const all = (await turnsOfTrace(database, traceId.toLowerCase())).filter(
    (record) => (span_id ?? record.spanId) === record.spanId && (level ?? record.level) === record.level,
  );
  const usable = all.filter((record) => whyUnusable(record) === undefined);
  if (usable.length === 0) {
    const why = all[0] ? whyUnusable(all[0]) : 'The sidecar has stored no turn of it.';
    throw new UserError('not_found', `Cannot add the trace ${traceId}. ${why}`, `See \`turnmark explain ${traceId}\`.`);
  }
  // One answer may be stored at several levels. The last turn of a scored conversation is stored with no results.
  const scored = usable.filter(({ results }) => results.length > 0);
  const { turn, conversation, operation } = Object.groupBy(
    scored.length > 0 ? scored : usable,
    (record) => record.level,
  );
  return turn ?? conversation ?? operation!;
}

function sourceColumns({ traceId, spanId, level, turn }: TurnRecord): JsonObject {
  return {
    source_trace_id: traceId,
    source_span_id: spanId,
    ...(level === 'conversation' && { source_level: level, source_trace_ids: turn!.attributes[JOINED_TRACES] }),
  };
}

async function findTurns(store: Store, request: AddTurnsRequest): Promise<TurnRecord[]> {
  const { trace_ids, evaluator, lookback_hours } = request;
  if (trace_ids.length === 0 && request.eval === undefined) {
    throw new UserError('invalid_request', 'Name the turns to add, by trace id or by the eval that they failed.');
  }
  if (!store.has(RESULTS)) {
    throw new UserError('no_data', 'No sidecar has stored any turn here.', 'Check data_dir and --config.');
  }
  const database = store.database(RESULTS);
  if (trace_ids.length > 0)
    return (await Array.fromAsync(trace_ids, (id) => usableTurns(database, id, request))).flat();
  const known = await tallies(database);
  if (!known.some(({ evalName, name }) => evalName === request.eval && (evaluator ?? name) === name)) {
    const wanted = `${evaluator === undefined ? '' : `"${evaluator}" in `}the eval "${request.eval}"`;
    const present = known.map(({ evalName, name }) => `${evalName}/${name}`).join(', ') || 'none';
    throw new UserError(
      'not_found',
      `There are no live results of ${wanted}. Evals and evaluators with results: ${present}.`,
    );
  }
  const since = lookback_hours ? Date.now() - lookback_hours * HOUR_MS : 0;
  const ids = await findTurnIds(database, { eval: request.eval, evaluator, status: 'failed' }, MOST_FAILURES);
  const records = (await turnRecords(database, ids)).reverse();
  return records.filter((record) => whyUnusable(record) === undefined && record.receivedAt >= since);
}

/** All that the user said, masked as a row has it, without case or punctuation. */
function questionOf({ history, query }: Pick<Turn, 'history' | 'query'>): string {
  const said = [...history.filter(({ role }) => role === 'user').map(textOf), query].join(' ');
  return createMasker('personal')(said)
    .toLowerCase()
    .replaceAll(/[\p{P}\s]+/gu, ' ')
    .trim();
}

/** The newest turn of each question that the dataset does not ask yet. */
async function withoutRepeats(
  records: TurnRecord[],
  rows: AsyncIterable<StoredRow> | StoredRow[],
): Promise<TurnRecord[]> {
  const asked = new Set<string>();
  for await (const { json } of rows) asked.add(questionOf(requestOf(JSON.parse(json))));
  return records.filter(({ turn }) => asked.size < asked.add(questionOf(turn!)).size);
}

/** Moves near-duplicates, which differ by only a number or a word, to the end, so that `limit` drops them first. */
function mostVaried(records: TurnRecord[], limit: number): TurnRecord[] {
  if (records.length <= limit) return records;
  const isNew = distinctTexts();
  const first = new Set<TurnRecord>();
  for (const record of records) {
    if (isNew(questionOf(record.turn!).replaceAll(/\d+/g, '0')) && first.add(record).size === limit) break;
  }
  return [...first, ...records.filter((record) => !first.has(record))];
}

/** Publishes a version that has the latest one's rows and then the turns. A turn is never added twice. */
export async function addTurns(
  store: Store,
  request: AddTurnsRequest,
): Promise<{ dataset: Asset; added: JsonObject[]; already_present: number; repeats: number }> {
  const records = await findTurns(store, request);
  return new RunStore(store).transaction(async (tx) => {
    const [latest] = await tx.assets.versions('datasets', request.name);
    const base = latest && (await tx.contents.get(latest.content!));
    const present = await originsIn(tx, base);
    const fresh = records.filter((record) => present.size < present.add(originOf(sourceColumns(record))).size);
    const isChosen = request.trace_ids.length > 0 || request.keep_repeats;
    const varied = isChosen ? fresh : await withoutRepeats(fresh, base ? tx.contents.rows(base.id) : []);
    const repeats = fresh.length - varied.length;
    const added = (isChosen ? varied : mostVaried(varied, request.limit)).slice(0, request.limit).map((record) => ({
      ...(maskValue(rowFromTurn(record.turn!), createMasker('personal')) as JsonObject),
      ...sourceColumns(record),
      failed_evaluators: [...new Set(failedResults(record, request))],
    }));
    const already_present = records.length - fresh.length;
    if (added.length === 0) {
      if (latest) return { dataset: latest.asset, added, already_present, repeats };
      throw new UserError('not_found', `No turn whose text is still kept has failed "${request.eval}".`);
    }
    const id = await tx.contents.create('rows', base);
    await tx.contents.append(id, added, { seal: true });
    const added_rows = (latest?.asset.added_rows ?? 0) + added.length;
    const dataset = await publishRows(tx, { name: request.name, tags: latest?.asset.tags, added_rows }, id);
    return { dataset, added, already_present, repeats };
  });
}
