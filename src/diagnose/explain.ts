import type { ClosedTurn } from '../assemble/assembler.ts';
import type { Config } from '../config/load.ts';
import { isContinuous, type EvalDefinition } from '../config/sections/eval.ts';
import { describeAnswerSource } from '../model/answer-source.ts';
import type { LogEntry, Payload } from '../model/log.ts';
import type { Turn } from '../model/turn.ts';
import { appRecords, type TraceChooser } from '../otlp/decode.ts';
import { Replay } from '../pipeline/replay.ts';
import { compileSelector, REJECTION_TEXT, type Selector } from '../sample/selector.ts';
import { entriesNear, readerOffsetsNear } from '../log/retained.ts';
import { retainedSince } from '../log/sqlite/retained.ts';
import { hasLog } from '../log/sqlite/table.ts';
import { UserError } from '../model/errors.ts';
import { isTraceDeleted } from '../store/results/deletions.ts';
import { turnsOfTrace, type StoredResult, type TurnRecord } from '../store/results/reader.ts';
import { RESULTS } from '../store/results/schema.ts';
import { readTestTraceIds } from '../store/results/test-trace-key.ts';
import { ScheduleStore } from '../store/schedules.ts';
import { openStore, type Store } from '../store/store.ts';

export interface EvalExplanation {
  name: string;
  state: 'selected' | 'filtered' | 'not_sampled' | 'waiting' | 'not_live' | 'not_scored';
  why: string;
  results: (StoredResult['outcome'] & { evaluator: string; probability: number })[];
}

export interface Explanation {
  trace_id: string;
  state: 'never_seen' | 'no_turn' | 'waiting' | 'assembled';
  why: string;
  spans: number;
  logs: number;
  turns: {
    id: number | null;
    span_id: string;
    level: string;
    agent_name: string;
    answer_source: string | null;
    answer_rule: string | null;
    /** How the answer was found, as a sentence. */
    answer_found: string | null;
    evals: EvalExplanation[];
  }[];
  exports: { exporter: string; originals: 'pending' | 'sent'; results: 'pending' | 'sent' | 'none' }[];
}

type KnownEval = EvalDefinition & { isEnabled: boolean; selector: Selector };

interface Replayed {
  entries: LogEntry[];
  spans: number;
  logs: number;
  turns: Turn[];
  waitingFor: string | undefined;
}

/** Assembles the trace again from the log, whatever the sample rate, as of now. */
async function replay(
  config: Config,
  traceId: string,
  entries: AsyncIterable<LogEntry> | LogEntry[],
): Promise<Replayed> {
  const id = Buffer.from(traceId, 'hex');
  const choose: TraceChooser = (bytes, position) => id.compare(bytes, position, position + 16) === 0;
  const again = new Replay({ limits: config.assembly }, choose);
  const found: Replayed = { entries: [], spans: 0, logs: 0, turns: [], waitingFor: undefined };
  const keep = (closed: ClosedTurn[]): unknown => found.turns.push(...closed.map(({ turn }) => turn));
  for await (const entry of entries) {
    const { payload } = entry;
    if (payload.signal === 'metrics' || !payload.plain().includes(id)) continue;
    const { spans = [], logs = [] } = appRecords(payload, choose);
    if (payload.origin === 'result' || spans.length + logs.length > 0) found.entries.push(entry);
    found.spans += spans.length;
    found.logs += logs.length;
    if (payload.origin === 'app') keep(again.add(entry));
  }
  keep(again.closeBefore(Date.now()));
  return { ...found, waitingFor: again.assembler.waitingFor(traceId) };
}

function explainUnscored(
  definition: KnownEval,
  turn: Turn,
  record: TurnRecord | undefined,
): Pick<EvalExplanation, 'state' | 'why'> {
  const rejection = definition.selector.rejection(turn);
  if (rejection === 'not_sampled')
    return { state: 'not_sampled', why: `The trace lies outside the sample_rate of ${definition.sample_rate}.` };
  if (rejection) {
    const names = `service "${turn.serviceName}", agent "${turn.agentName ?? turn.serviceName}"`;
    return { state: 'filtered', why: `The turn (${names}) is not selected: ${REJECTION_TEXT[rejection]}.` };
  }
  if (!definition.isEnabled)
    return { state: 'not_live', why: 'This eval is disabled; see `turnmark schedule enable`.' };
  if (!isContinuous(definition))
    return { state: 'not_live', why: 'This eval scores on its trigger or on request; see `turnmark eval run list`.' };
  if (!record)
    return {
      state: 'waiting',
      why: 'The turn is complete and selected, but the sidecar has not scored it: it is stopped or behind, or the eval is newer than the turn.',
    };
  if (definition.evaluation_level === 'conversation') {
    return {
      state: 'waiting',
      why: "A conversation is scored when it closes, and its results go to its last turn's trace.",
    };
  }
  return {
    state: 'not_scored',
    why: 'The eval selects this turn now, but was disabled, different or absent when the turn closed.',
  };
}

function explainTurn(
  evals: KnownEval[],
  turn: Turn | undefined,
  record: TurnRecord | undefined,
  scoredElsewhere: Set<string>,
): Explanation['turns'][number] {
  const byEval = Map.groupBy(record?.results ?? [], ({ evalName }) => evalName);
  const explained = [...byEval].map(([name, results]): EvalExplanation => ({
    name,
    state: 'selected',
    why: 'The eval selected this turn.',
    results: results.map(({ criterion, outcome, probability }) => ({
      evaluator: criterion.name,
      probability,
      ...outcome,
    })),
  }));
  for (const definition of turn?.level === 'turn' ? evals : []) {
    const { name, evaluation_level: level, dataset } = definition;
    if (dataset !== undefined || byEval.has(name) || (level !== 'turn' && scoredElsewhere.has(name))) continue;
    explained.push({ name, results: [], ...explainUnscored(definition, turn!, record) });
  }
  const { spanId, level, agentName, serviceName } = (record ?? turn)!;
  return {
    id: record?.id ?? null,
    span_id: spanId,
    level,
    agent_name: agentName ?? serviceName,
    answer_source: turn?.answerSource?.kind ?? null,
    answer_rule: turn?.answerSource?.rule ?? null,
    answer_found: turn ? describeAnswerSource(turn) : null,
    evals: explained,
  };
}

async function explainExports(
  config: Config,
  traceId: string,
  entries: LogEntry[],
  exporters: string[],
): Promise<Explanation['exports']> {
  const exports: Explanation['exports'] = [];
  for (const name of entries.length > 0 ? exporters : []) {
    const unfinished = await readerOffsetsNear(config, traceId, `export/${name}`);
    if (!unfinished) continue;
    const stateOf = (origin: Payload['origin']): 'pending' | 'sent' | undefined => {
      const last = entries.findLast(({ payload }) => payload.origin === origin);
      return last && (last.offset >= unfinished[origin] ? 'pending' : 'sent');
    };
    exports.push({ exporter: name, originals: stateOf('app') ?? 'sent', results: stateOf('result') ?? 'none' });
  }
  return exports;
}

/** The config's evals, and those that the API created. */
async function knownEvals(config: Config, store: Store): Promise<KnownEval[]> {
  const { definitions, disabled } = await new ScheduleStore(store).settings();
  const byName = new Map([...definitions, ...config.evals.map((entry) => [entry.name, entry] as const)]);
  const tests = await readTestTraceIds(store);
  return [...byName].map(([name, definition]) => ({
    ...definition,
    isEnabled: !disabled.has(name),
    selector: compileSelector(definition, tests),
  }));
}

function whyUnseen({ data_dir: dataDir, store, kafka }: Config, isDeleted: boolean): string {
  if (isDeleted) return 'This trace was deleted.';
  const since = hasLog(dataDir) ? retainedSince(dataDir) : 0;
  const retention =
    since > 0 ? `, or it came before ${new Date(since).toISOString()} and retention has removed it` : '';
  const advice = "Check the app's OTLP endpoint and its own sampler.";
  if (kafka) return `No record of this trace has arrived, or the topic's retention has removed it. ${advice}`;
  if (!store) return `No record of this trace has arrived${retention}. ${advice}`;
  const elsewhere =
    'If another sidecar received it, it holds no turn, lies outside every sample_rate, or is not scored yet.';
  return `No sidecar has stored a turn of this trace, and it has not arrived here${retention}. ${elsewhere} ${advice}`;
}

/** What became of a trace, from the store and this folder's log, so that it works whether or not a sidecar is running. */
export async function explainTrace(config: Config, traceId: string, exporters: string[]): Promise<Explanation> {
  await using store = await openStore(config);
  if (!store.has(RESULTS)) {
    throw new UserError('no_data', `There is no Turnmark data in ${config.data_dir}.`, 'Check data_dir and --config.');
  }
  const database = store.database(RESULTS);
  const evals = await knownEvals(config, store);
  const stored = await turnsOfTrace(database, traceId);
  // In 0.1.0, a turn that no live eval selected got a second row if a recurring eval scored it later.
  const isRepeated = ({ id, answerSpanId, level, results }: TurnRecord): boolean =>
    results.length === 0 &&
    stored.some((other) => other.id > id && other.answerSpanId === answerSpanId && other.level === level);
  const records = stored.filter((record) => !isRepeated(record));
  const from = records[0] ? records[0].receivedAt - 4 * config.assembly.tool_wait : 0;
  // Kafka still has the records of a deleted trace.
  const isDeleted = await isTraceDeleted(database, traceId);
  const {
    entries,
    spans,
    logs,
    turns: replayed,
    waitingFor,
  } = await replay(config, traceId, isDeleted ? [] : entriesNear(config, traceId, from));

  const isSame = (turn: Turn, record: TurnRecord): boolean =>
    record.level === 'turn' && record.answerSpanId === turn.answerSpanId;
  const scored = new Set(records.flatMap(({ results }) => results.map(({ evalName }) => evalName)));
  const turns = [
    ...records.map((record) =>
      explainTurn(evals, record.turn ?? replayed.find((turn) => isSame(turn, record)), record, scored),
    ),
    ...replayed
      .filter((turn) => !records.some((record) => isSame(turn, record)))
      .map((turn) => explainTurn(evals, turn, undefined, scored)),
  ];

  const [state, why]: [Explanation['state'], string] = waitingFor
    ? ['waiting', waitingFor]
    : turns.length > 0
      ? ['assembled', `The trace has ${turns.filter(({ level }) => level === 'turn').length} turn(s).`]
      : entries.length > 0
        ? [
            'no_turn',
            'The trace arrived, but holds no model call that Turnmark recognises. See docs/instrumenting.md, or name its attributes in assembly.mappings.',
          ]
        : ['never_seen', whyUnseen(config, isDeleted)];
  const exports = await explainExports(config, traceId, entries, exporters);
  return { trace_id: traceId, state, why, spans, logs, turns, exports };
}
