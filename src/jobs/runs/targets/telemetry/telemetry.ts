import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../../../config/load.ts';
import type { TargetConfig } from '../../../../config/sections/targets.ts';
import { UserError } from '../../../../model/errors.ts';
import type { Payload } from '../../../../model/log.ts';
import { hasTestMarkerAt, newInboxId, type TestTraceIds } from '../../../../model/test-trace.ts';
import type { Turn } from '../../../../model/turn.ts';
import { appRecords } from '../../../../otlp/decode.ts';
import { RESULTS } from '../../../../store/results/schema.ts';
import { openTestTraceIds } from '../../../../store/results/test-trace-key.ts';
import type { RunStore } from '../../../../store/runs/store.ts';
import { Receivers } from './receivers.ts';
import { TestTrace } from './test-trace.ts';

const CHECK_EVERY_MS = 25;
/** Makes a command's SDK export promptly, instead of every five seconds. */
const PROMPT_EXPORT = { OTEL_BSP_SCHEDULE_DELAY: '50', OTEL_BLRP_SCHEDULE_DELAY: '50' };
/** The run stops asking the target if this many traces are missing and none has arrived. */
const HOPELESS_AFTER = 5;

const missing = (problem: string): UserError => new UserError('telemetry_missing', problem);

/** Finds the turn that the target's own trace holds for each message of a run. */
export class TargetTelemetry implements AsyncDisposable {
  readonly #config: Config;
  readonly #target: TargetConfig;
  readonly #ids: TestTraceIds;
  readonly #inbox = newInboxId();
  readonly #awaited = new Map<string, TestTrace>();
  #receivers!: Receivers;
  #hasAnyArrived = false;
  #hasAnyComeLate = false;
  #silentTraces = 0;
  #lastCause = '';

  private constructor(config: Config, target: TargetConfig, ids: TestTraceIds) {
    this.#ids = ids;
    this.#config = config;
    this.#target = target;
  }

  static async open(config: Config, store: RunStore, target: TargetConfig): Promise<TargetTelemetry> {
    const telemetry = new TargetTelemetry(config, target, await openTestTraceIds(store.whole.database(RESULTS)));
    telemetry.#receivers = await Receivers.open({
      config,
      store,
      inbox: telemetry.#inbox,
      startsAgent: 'command' in target,
      onPayload: (payload) => telemetry.#add(payload),
    });
    return telemetry;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#receivers[Symbol.asyncDispose]();
  }

  /** What a command gets, unless the run's own environment says otherwise. */
  get environment(): Record<string, string> {
    const { endpoint } = this.#receivers;
    const where = endpoint && { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf' };
    return { ...PROMPT_EXPORT, ...where };
  }

  /** To be followed by `turnOf` or `abandon`. */
  begin(): TestTrace {
    if (!this.#hasAnyArrived && this.#silentTraces >= HOPELESS_AFTER) {
      throw missing(`The row was not sent, since no earlier one's trace arrived. ${this.#lastCause}`);
    }
    const trace = new TestTrace(this.#ids.next(this.#inbox), this.#config.assembly);
    this.#awaited.set(trace.id, trace);
    return trace;
  }

  abandon({ id }: TestTrace): void {
    this.#awaited.delete(id);
  }

  /** Throws a UserError that names the likely cause where the trace does not come, or does not hold the exchange. */
  async turnOf(trace: TestTrace, reply: string, signal: AbortSignal): Promise<Turn> {
    const deadline = performance.now() + this.#target.telemetry_wait;
    let turn: Turn | undefined;
    try {
      while (!(turn = trace.finishedTurn(reply)) && performance.now() < deadline) {
        await sleep(CHECK_EVERY_MS, undefined, { signal });
      }
    } finally {
      this.abandon(trace);
    }
    turn ??= trace.turnSoFar(reply);
    if (turn?.skip?.isCaptureOff) throw missing(turn.skip.detail);
    if (turn) return turn;
    const within = `within ${this.#target.telemetry_wait / 1000} s (telemetry_wait)`;
    if (trace.spanCount > 0) {
      throw missing(
        `The trace arrived, but ${within} it held no model call that Turnmark recognises. ` +
          "Instrument the agent's model client, as docs/instrumenting.md shows, or set assembly.mappings.",
      );
    }
    this.#lastCause = await this.#likelyCause(signal);
    this.#silentTraces++;
    throw missing(`No telemetry of the request's trace arrived ${within}. ${this.#lastCause}`);
  }

  #add(payload: Payload): void {
    const { spans = [], logs = [] } = appRecords(payload, hasTestMarkerAt);
    const spansByTrace = Map.groupBy(spans, ({ traceId }) => traceId);
    const logsByTrace = Map.groupBy(logs, ({ traceId }) => traceId);
    for (const id of new Set([...spansByTrace.keys(), ...logsByTrace.keys()])) {
      const trace = this.#awaited.get(id);
      trace?.add({ spans: spansByTrace.get(id), logs: logsByTrace.get(id) });
      if (trace && spansByTrace.has(id)) this.#hasAnyArrived = true;
      if (!trace && this.#ids.inboxOf(id) === this.#inbox) this.#hasAnyComeLate = true;
    }
  }

  async #likelyCause(signal: AbortSignal): Promise<string> {
    if (this.#hasAnyArrived) {
      return "Other rows' traces did, so the agent probably samples its traces. Have it keep every one during tests.";
    }
    if (this.#hasAnyComeLate) return "Other rows' traces came after that time, so raise it.";
    const { places, faults } = this.#receivers.describe();
    const isCommand = 'command' in this.#target;
    if (await this.#receivers.hasSeenSpans(signal)) {
      const given =
        'keep_alive' in this.#target && this.#target.keep_alive ? "each line's `traceparent`" : 'TRACEPARENT';
      return isCommand
        ? `Spans of other traces did, so the command probably starts a trace of its own. Have it continue ${given}.`
        : 'Spans of other traces did, so the agent probably ignores the traceparent header, or a proxy drops it. ' +
            "Instrument the agent's web framework with OpenTelemetry.";
    }
    const flush = isCommand ? ', and that it sends its spans before it exits' : '';
    const advice = `Check that the agent exports OTLP there (OTEL_EXPORTER_OTLP_ENDPOINT)${flush}.`;
    return [`No spans at all reached ${places}.`, ...faults, advice].join(' ');
  }
}
