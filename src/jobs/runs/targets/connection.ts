import { randomUUID } from 'node:crypto';
import PQueue from 'p-queue';
import { withoutReasoning } from '../../../assemble/messages/reasoning.ts';
import type { Config } from '../../../config/load.ts';
import { UserError } from '../../../model/errors.ts';
import type { JsonObject } from '../../../model/json.ts';
import { errored, type ErrorCause } from '../../../model/result.ts';
import { rowFromTurn, turnFromRow, withColumns } from '../../../model/row.ts';
import { isBlankText, transcriptOf, type Turn } from '../../../model/turn.ts';
import type { RunStore } from '../../../store/runs/store.ts';
import type { Step } from '../conversations/results.ts';
import { scriptedUser, scriptLeadingTo, type Exchange, type User } from '../conversations/users.ts';
import { askCommand, keepCommandAlive } from './command.ts';
import { askHttp, historyCarrierOf, NO_PLACE_FOR_HISTORY } from './http.ts';
import { askChat, askResponses } from './openai.ts';
import { TargetError, type Ask, type Client, type Request } from './reply.ts';
import { replacedColumns, type ResolvedTarget } from './target.ts';
import type { TargetTelemetry } from './telemetry/telemetry.ts';

/** Rows that may wait for their traces while later ones are sent. An SDK holds spans back for five seconds. */
const AWAITING_TELEMETRY = 256;

/** A message that has been sent. Its step may still be waiting for telemetry. */
interface Sent {
  /** The turn as its caller saw it. Absent where no reply came. */
  seen?: Turn;
  step: Promise<Step>;
}

function clientOf(target: ResolvedTarget, directory: string, telemetry: TargetTelemetry | undefined): Client {
  let ask: Ask;
  if ('command' in target) {
    const launch = { directory, defaults: telemetry?.environment ?? {} };
    if (target.keep_alive) return keepCommandAlive(target, launch);
    ask = askCommand(target, launch);
  } else if ('url' in target) ask = askHttp(target);
  else ask = (target.api === 'chat' ? askChat : askResponses)(target, { isModel: target.type === 'model' });
  return { open: () => ({ ask, [Symbol.dispose]() {} }), close: async () => {} };
}

/** A run's way to its target. Its methods reject only when `signal` aborts: a failure is a step with an error. */
export class TargetConnection implements AsyncDisposable {
  /** How many rows it is worth having under way. */
  readonly rowsAtOnce: number;
  readonly #target: ResolvedTarget;
  readonly #telemetry: TargetTelemetry | undefined;
  readonly #client: Client;
  readonly #slots: PQueue;
  #rampUp: NodeJS.Timeout | undefined;

  private constructor(target: ResolvedTarget, directory: string, telemetry: TargetTelemetry | undefined) {
    this.#target = target;
    this.#telemetry = telemetry;
    this.#client = clientOf(target, directory, telemetry);
    this.#slots = new PQueue({ concurrency: 'command' in target && target.keep_alive ? 1 : target.concurrency });
    this.rowsAtOnce = target.concurrency + (telemetry ? AWAITING_TELEMETRY : 0);
  }

  static async open(target: ResolvedTarget, config: Config, store: RunStore): Promise<TargetConnection> {
    const telemetry =
      target.telemetry &&
      (await (await import('./telemetry/telemetry.ts')).TargetTelemetry.open(config, store, target));
    return new TargetConnection(target, config.directory, telemetry);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    clearInterval(this.#rampUp);
    await this.#client.close();
    await this.#telemetry?.[Symbol.asyncDispose]();
  }

  /** Gets the answer to a row that is one request. Its earlier messages are sent with it, or before it. */
  async answer(row: JsonObject, signal: AbortSignal): Promise<Step> {
    const asked = turnFromRow(row);
    const carrier = 'url' in this.#target && asked.history.length > 0 ? historyCarrierOf(this.#target) : 'body';
    if (carrier === undefined) return this.#failure('target_failed', new TargetError(NO_PLACE_FOR_HISTORY), {});
    const script = carrier === 'body' ? [row] : scriptLeadingTo(asked, row);
    return (await this.#hold(scriptedUser(script), false, signal)).at(-1)!;
  }

  /** Holds one conversation, which ends early at a message that gets no reply. */
  converse(user: User, signal: AbortSignal): Promise<Step[]> {
    return this.#hold(user, true, signal);
  }

  async #hold(user: User, isPlayed: boolean, signal: AbortSignal): Promise<Step[]> {
    const steps: Promise<Step>[] = [];
    await this.#slots.add(async () => {
      signal.throwIfAborted();
      using session = this.#client.open();
      const conversationId = randomUUID();
      const exchanges: Exchange[] = [];
      for (let previous: Turn | undefined; ;) {
        const row = await user(exchanges).catch((error: unknown) => {
          signal.throwIfAborted();
          steps.push(Promise.resolve(this.#failure('simulator_failed', error, {})));
        });
        if (!row) return;
        const { seen, step } = await this.#send(session.ask, { row, conversationId, isPlayed }, previous, signal);
        // It is awaited below, but may reject before then.
        step.catch(() => {});
        steps.push(step);
        if (!seen) return;
        exchanges.push({ query: seen.query ?? '', reply: seen.response ?? '' });
        previous = seen;
      }
    });
    return Promise.all(steps);
  }

  async #send(
    ask: Ask,
    message: Pick<Request, 'row' | 'conversationId' | 'isPlayed'>,
    previous: Turn | undefined,
    signal: AbortSignal,
  ): Promise<Sent> {
    const asked = this.#unanswered(message.row, previous);
    // The target is sent what was said. Evaluators also see the tool calls that it reported.
    const spoken = previous && { ...asked, history: spokenOnly(asked) };
    const shown: JsonObject = {
      ...(message.isPlayed && { query: asked.query, ground_truth: message.row.ground_truth }),
    };
    const startedAt = performance.now();
    let trace: ReturnType<TargetTelemetry['begin']> | undefined;
    try {
      trace = this.#telemetry?.begin();
      shown.trace_id = trace?.id;
      const request = { ...message, turn: spoken ?? asked, traceparent: trace?.traceparent };
      const { columns, finishReason = null } = await ask(request, signal).finally(() => this.#widen(startedAt));
      const seen = { ...withColumns(asked, columns), finishReason };
      // A model's reply is scored as it is live. An app's reply is what its user sees, so it stays whole.
      if ('api' in this.#target) seen.response &&= withoutReasoning(seen.response);
      // A reply with no text, such as an empty list of messages, is a blank answer and not missing data.
      if (seen.toolCalls.length === 0) seen.response ??= '';
      const answer = { output_text: seen.response, tool_calls: rowFromTurn(seen).tool_calls, context: columns.context };
      if (!trace) return { seen, step: Promise.resolve({ turn: seen, shown: { ...shown, ...answer } }) };
      const step = this.#telemetry!.turnOf(trace, seen.response ?? '', signal).then(
        (traced) => ({ ...stepFromTrace(traced, seen, asked.fields, shown), others: trace!.turnsBeside(traced) }),
        (error: unknown) => this.#failure('telemetry_missing', error, { ...shown, ...answer }),
      );
      return { seen, step };
    } catch (error) {
      if (trace) this.#telemetry!.abandon(trace);
      signal.throwIfAborted();
      const cause = (error as UserError).code === 'telemetry_missing' ? 'telemetry_missing' : 'target_failed';
      return { step: Promise.resolve(this.#failure(cause, error, shown)) };
    }
  }

  /** A row's request without its answer. The columns that the new answer replaces are kept as `stored_<column>`. */
  #unanswered(row: JsonObject, previous: Turn | undefined): Turn {
    const target = this.#target;
    const asked = turnFromRow(row);
    const stored = Object.fromEntries(replacedColumns(target).map((column) => [`stored_${column}`, row[column]]));
    return {
      ...asked,
      system: ('api' in target ? target.instructions : undefined) ?? asked.system,
      history: previous ? transcriptOf(previous) : asked.history,
      fields: { ...asked.fields, ...stored },
      steps: [],
      response: null,
      toolCalls: [],
    };
  }

  /**
   * Adds processes gradually, because starting one can take longer than all its answers. Their number doubles each time
   * that rows have waited for as long as the first answer took.
   */
  #widen(startedAt: number): void {
    const [slots, most] = [this.#slots, this.#target.concurrency];
    if (slots.concurrency === most) return;
    this.#rampUp ??= setInterval(() => {
      if (slots.size > 0) slots.concurrency = Math.min(2 * slots.concurrency, most);
    }, performance.now() - startedAt);
  }

  #failure(cause: ErrorCause, error: unknown, shown: JsonObject): Step {
    if (!(error instanceof UserError)) throw error;
    const who = cause === 'simulator_failed' ? 'The simulated user failed, and not the agent' : this.#target.name;
    const output = error instanceof TargetError && error.output ? { error: error.output } : {};
    return { error: errored(cause, `${who}: ${error.message}`), shown: { ...shown, ...output } };
  }
}

function spokenOnly({ history }: Turn): Turn['history'] {
  const isAnswer = ({ role, parts }: Turn['history'][0]): boolean =>
    role === 'assistant' && parts.every(({ type }) => type === 'text');
  return history.filter((message) => message.role === 'user' || isAnswer(message));
}

/** The trace's turn stands as it is, with the row's own columns beside it. */
function stepFromTrace(traced: Turn, seen: Turn, fields: JsonObject, shown: JsonObject): Step {
  // An empty list in the row would otherwise claim that nothing was retrieved.
  const { context: _context, tool_definitions: _definitions, ...own } = fields;
  const turn = { ...traced, fields: own };
  // A blank reply makes a blank answer, whatever the trace shows that the model said.
  if (isBlankText(seen.response) && !turn.failed) turn.response = '';
  const { tool_calls, context } = rowFromTurn({ ...turn, fields: {} });
  const reply = seen.response?.trim() === turn.response?.trim() ? undefined : seen.response;
  return { turn, reply, shown: { ...shown, output_text: turn.response, reply, tool_calls, context } };
}
