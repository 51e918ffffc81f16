import { UserError } from '../../../model/errors.ts';
import { isObject, type JsonObject } from '../../../model/json.ts';
import { isBlankText, type Turn } from '../../../model/turn.ts';
import { maskSecrets } from '../../../privacy/mask.ts';

export const MAX_REPLY_BYTES = 16 * 2 ** 20;
export const ANSWER_COLUMNS = ['response', 'context', 'tool_calls', 'tool_definitions'];

export interface Reply {
  /** The answer, as the columns of a dataset row. */
  columns: JsonObject;
  finishReason?: Turn['finishReason'];
}

/** One message to a target. */
export interface Request {
  /** The message, with what was said before it. */
  turn: Turn;
  row: JsonObject;
  /** New for each row, and the same for all its messages. */
  conversationId: string;
  /** Whether a script or a simulated user sends it, so that `row` holds none of the earlier messages. */
  isPlayed: boolean;
  traceparent: string | undefined;
}

/** Throws a `TargetError` for a failure of the target's. */
export type Ask = (request: Request, signal: AbortSignal) => Promise<Reply>;

export interface Client {
  /** For the messages of one conversation. */
  open(): { ask: Ask } & Disposable;
  close(): Promise<void>;
}

export const CONVERSATION_ID_SLOT: RegExp = /\{\{ *conversation_id *\}\}/g;

/**
 * Fills `{{conversation_id}}` into a target's settings. Call it before inserting a row's text, which must not be
 * expanded.
 */
export function withConversationId<Settings>(settings: Settings, { conversationId }: Request): Settings {
  return JSON.parse(JSON.stringify(settings).replaceAll(CONVERSATION_ID_SLOT, conversationId));
}

export class TargetError extends UserError {
  /** The end of what the target said, kept with the row and out of the message, since it may quote the row. */
  readonly output: string;

  constructor(message: string, output: string = '') {
    super('target_failed', message);
    this.output = maskSecrets(output.slice(-20_000)).trim().slice(-1000);
  }
}

/** Where apps usually put the answer in a reply. */
const ANSWER_KEYS = ['reply', 'answer', 'output'];

const isBlank = (value: unknown): boolean => value === null || (typeof value === 'string' && isBlankText(value));

function reportsError({ error, errors, success, ok, status }: JsonObject): boolean {
  const isSet = (value: unknown): boolean =>
    typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : !!value;
  return isSet(error) || isSet(errors) || success === false || ok === false || status === 'error';
}

/** Other JSON may be a structured answer, and is scored whole. But the wrapping of an error or of nothing is no answer. */
function answerIn(value: unknown, text: string): string {
  if (!isObject(value)) return value === null ? '' : text;
  const answers = ANSWER_KEYS.map((key) => value[key]).filter((answer) => answer !== undefined);
  if (!answers.every(isBlank)) return text;
  if (reportsError(value)) throw new TargetError('The reply reports an error, and has no `response`.', text);
  return answers.length > 0 || Object.keys(value).length === 0 ? '' : text;
}

/** An object with `response` gives columns, so that a target can report its context and tool calls. */
export function replyFrom(value: unknown, text: string): Reply {
  if (!isObject(value) || value.response === undefined) return { columns: { response: answerIn(value, text) } };
  return { columns: Object.fromEntries(Object.entries(value).filter(([key]) => ANSWER_COLUMNS.includes(key))) };
}
