import { certificateFix } from '../../net/certificate.ts';
import { ReplyTooLarge } from '../../net/bounded-fetch.ts';
import { retryAfterMs } from '../../net/retry.ts';
import { isObject, type JsonObject } from '../../model/json.ts';
import { errored, type ErrorCause, type Outcome } from '../../model/result.ts';
import { MINUTE_MS } from '../../model/time.ts';

const PASSING: ErrorCause[] = ['judge_unavailable', 'judge_timeout', 'judge_throttled', 'judge_quota'];
/**
 * If a server asks for a pause of over a minute, try again after this long. Such a pause often applies to one request
 * only.
 */
const LONG_PAUSE_MS = 50_000;
export const LARGEST_REPLY_BYTES: number = 2 * 2 ** 20;
const BILLING = /insufficient_quota|credit_balance_exhausted|_(?:spend|usage)_limit_exceeded|billing_/;
const CONTENT_FILTER = /content_filter|content_policy_violation|ResponsibleAIPolicyViolation/;
const TOO_LONG =
  /context[_ ](?:length|size|window)|exceed_context|prompt is too long|input is too long|too many tokens|reduce the length|request too large/i;
/** One request that exceeds a whole minute's tokens. Any other 429 passes, even one that says "too many tokens". */
const OVER_THE_MINUTE = /request too large/i;
const OUTPUT_LIMIT =
  /output limit (?:was|has been) reached|could not finish the message|higher max_(?:completion_|output_)?tokens/i;
const RETIRED = /model_?(?:deprecated|retired|decommissioned)|has been (?:deprecated|retired|decommissioned)/i;

/** Why a call gave no answer. The message is always our own words: a provider's may quote the key or the prompt. */
export class JudgeFailure extends Error {
  override readonly cause: ErrorCause;
  /** Whether the same request may succeed later. */
  isPassing: boolean;
  /** The wait that the server asked for. */
  delayMs: number | undefined;
  /** Whether a shorter prompt may succeed. */
  isTooLong = false;
  /** Whether that is down to the model's context, which holds for later prompts too. */
  isContextFull = false;
  /** The size of that context in tokens, where the answer shows it. */
  contextTokens: number | undefined;
  /** Whether every call will fail in this way until the user changes something. */
  affectsEveryCall = false;
  /** The parts that an answer had finished before it was cut off. */
  finished: JsonObject = {};

  constructor(cause: ErrorCause, message: string, delayMs?: number) {
    super(message);
    this.cause = cause;
    this.isPassing = PASSING.includes(cause);
    this.delayMs = delayMs;
    this.affectsEveryCall = cause === 'judge_auth' || cause === 'judge_quota';
  }

  get outcome(): Outcome {
    return errored(this.cause, this.message);
  }
}

/** A server's answer other than success. `error` is the provider's own account, to be matched and never shown. */
export interface Refusal {
  status: number;
  headers: Headers | undefined;
  error: unknown;
}

export interface Service {
  /** `The judge` or `Content Safety`. */
  name: string;
  /** Where its settings are in the config. */
  key: string;
}

export function complaintOf({ error }: Refusal): string {
  const fields: JsonObject = isObject(error) ? error : { message: error };
  const inner = isObject(fields.innererror) ? fields.innererror.code : '';
  const said = [fields.code, fields.type, inner, fields.param, fields.message ?? fields.detail];
  return said.map((item) => (typeof item === 'string' ? item : JSON.stringify(item ?? ''))).join(' ');
}

/** Some servers refuse a request whose answer ran out of room, instead of returning what there is of it. */
export function ranOutOfOutput(refusal: Refusal): boolean {
  return refusal.status === 400 && OUTPUT_LIMIT.test(complaintOf(refusal));
}

function asksForLongPause({ headers }: Refusal): boolean {
  return (retryAfterMs(headers) ?? 0) > MINUTE_MS;
}

/** Azure asks for a day's pause both when the day's quota is spent, and when one prompt exceeds the minute's. */
export function mayExceedQuotaAlone(refusal: Refusal): boolean {
  return refusal.status === 429 && asksForLongPause(refusal) && !BILLING.test(complaintOf(refusal));
}

export function tooLong(message: string, more: Partial<JudgeFailure> = {}): JudgeFailure {
  return Object.assign(new JudgeFailure('judge_rejected', message), { isTooLong: true }, more);
}

export function failureOfRefusal(refusal: Refusal, { name, key }: Service): JudgeFailure {
  const { status, headers } = refusal;
  const complaint = complaintOf(refusal);
  const delay = asksForLongPause(refusal) ? LONG_PAUSE_MS : retryAfterMs(headers);
  const said = (what: string): string => `${name} answered HTTP ${status}: ${what}`;
  const failure = (cause: ErrorCause, what: string, delayMs?: number): JudgeFailure =>
    new JudgeFailure(cause, said(what), delayMs);
  const misconfigured = (what: string): JudgeFailure =>
    Object.assign(failure('judge_rejected', what), { affectsEveryCall: true });

  if (status === 402 || (status >= 400 && status < 500 && BILLING.test(complaint))) {
    return failure(
      'judge_quota',
      'its quota or credit is used up. Raise it with the provider.',
      delay ?? LONG_PAUSE_MS,
    );
  }
  if (status === 401 || status === 403) return failure('judge_auth', `check ${key}.api_key or ${key}.auth.`);
  if (status === 410 || ((status === 400 || status === 404) && RETIRED.test(complaint))) {
    return misconfigured(`the model is retired. Set ${key}.model to a current one.`);
  }
  if (status < 500 && CONTENT_FILTER.test(complaint)) {
    return failure('content_filter', 'its content filter blocked this turn, which may be worth reading.');
  }
  if (status === 413 || (status === 429 ? OVER_THE_MINUTE : TOO_LONG).test(complaint)) {
    // A 413 or 429 may come from a proxy or a temporary quota, so it does not show that later prompts must be shorter.
    const isContextFull = status !== 413 && status !== 429;
    return tooLong(said("the prompt does not fit the model's context, even when shortened."), { isContextFull });
  }
  if (status === 429) {
    const fix = `Raise the deployment's quota, or lower ${key}.concurrency or the budget.`;
    return failure('judge_throttled', `its rate limit was reached. ${fix}`, delay);
  }
  if (status === 408 || status === 409 || status >= 500) {
    return failure('judge_unavailable', `it is not available. Check the server in ${key}.`, delay);
  }
  if (status < 400) return misconfigured(`redirects are not followed, so set the final URL in ${key}.`);
  if (status === 404) return misconfigured(`no such model or route. Check the URL and model in ${key}.`);
  return failure('judge_rejected', 'it refused the request. Run `turnmark doctor` to test it.');
}

export function failureOfConnection(error: unknown, { name, key }: Service): JudgeFailure {
  if (error instanceof ReplyTooLarge) {
    const size = `${LARGEST_REPLY_BYTES / 2 ** 20} MiB`;
    return new JudgeFailure('verdict_invalid', `${name} sent a reply of over ${size}. Check the server in ${key}.`);
  }
  let code: unknown;
  for (let link = error; link instanceof Error; link = link.cause) code = (link as { code?: unknown }).code ?? code;
  const cause = typeof code === 'string' && /^[A-Z_]{4,50}$/.test(code) ? ` (${code})` : '';
  const fix = certificateFix(code) ?? `Check the URL in ${key}, and that the server is running.`;
  return new JudgeFailure('judge_unavailable', `${name} could not be reached${cause}. ${fix}`);
}
