import { certificateFix } from '../../net/certificate.ts';
import { retryAfterMs } from '../../net/retry.ts';
import { isObject, type JsonObject } from '../../model/json.ts';
import { errored, type ErrorCause, type Outcome } from '../../model/result.ts';

const PASSING: ErrorCause[] = ['judge_unavailable', 'judge_timeout', 'judge_throttled', 'judge_quota'];
const QUOTA_PAUSE_MS = 60_000;
const BILLING = /insufficient_quota|credit_balance_exhausted|_(?:spend|usage)_limit_exceeded|billing_/;
const CONTENT_FILTER = /content_filter|content_policy_violation|ResponsibleAIPolicyViolation/;
const TOO_LONG =
  /context[_ ](?:length|size|window)|exceed_context|prompt is too long|input is too long|too many tokens|reduce the length|request too large/i;
/** One request that exceeds a whole minute's tokens. Any other 429 passes, even one that says "too many tokens". */
const OVER_THE_MINUTE = /request too large/i;

/** Why a call gave no answer. The message is always our own words: a provider's may quote the key or the prompt. */
export class JudgeFailure extends Error {
  override readonly cause: ErrorCause;
  /** Whether the same request may succeed later. */
  isPassing: boolean;
  /** The wait that the server asked for. */
  delayMs: number | undefined;
  /** Whether a shorter prompt may succeed. */
  isTooLong = false;
  /** The parts that an answer had finished before it was cut off. */
  finished: JsonObject = {};

  constructor(cause: ErrorCause, message: string, delayMs?: number) {
    super(message);
    this.cause = cause;
    this.isPassing = PASSING.includes(cause);
    this.delayMs = delayMs;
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

export function failureOfRefusal(refusal: Refusal, { name, key }: Service): JudgeFailure {
  const { status, headers } = refusal;
  const complaint = complaintOf(refusal);
  const delay = retryAfterMs(headers);
  const failure = (cause: ErrorCause, what: string, delayMs?: number): JudgeFailure =>
    new JudgeFailure(cause, `${name} answered HTTP ${status}: ${what}`, delayMs);

  if (status === 402 || (status >= 400 && status < 500 && BILLING.test(complaint))) {
    return failure('judge_quota', 'its quota or credit is used up.', delay ?? QUOTA_PAUSE_MS);
  }
  if (status === 401 || status === 403) return failure('judge_auth', `check ${key}.api_key or ${key}.auth.`);
  if (status < 500 && CONTENT_FILTER.test(complaint)) {
    return failure('content_filter', 'its content filter blocked this turn, which may be worth reading.');
  }
  if (status === 413 || (status === 429 ? OVER_THE_MINUTE : TOO_LONG).test(complaint)) {
    const tooLong = failure('judge_rejected', "the prompt does not fit the model's context, even when shortened.");
    return Object.assign(tooLong, { isTooLong: true });
  }
  if (status === 429) return failure('judge_throttled', 'its rate limit was reached.', delay);
  if (status === 408 || status === 409 || status >= 500) {
    return failure('judge_unavailable', 'it is not available.', delay);
  }
  if (status < 400) return failure('judge_rejected', `redirects are not followed, so set the final URL in ${key}.`);
  if (status === 404) return failure('judge_rejected', `no such model or route. Check the URL and model in ${key}.`);
  return failure('judge_rejected', 'it refused the request.');
}

export function failureOfConnection(error: unknown, { name }: Service): JudgeFailure {
  let code: unknown;
  for (let link = error; link instanceof Error; link = link.cause) code = (link as { code?: unknown }).code ?? code;
  const cause = typeof code === 'string' && /^[A-Z_]{4,50}$/.test(code) ? ` (${code})` : '';
  return new JudgeFailure(
    'judge_unavailable',
    [`${name} could not be reached${cause}.`, certificateFix(code) ?? []].flat().join(' '),
  );
}
