// What the checks of tool calls have in common.
import { isObject, tryParseJson } from '../../model/json.ts';
import { skipped, type Outcome } from '../../model/result.ts';
import type { ToolCall, Turn } from '../../model/turn.ts';
import { NO_CALLS } from '../outcomes.ts';
import { anyOf } from './patterns.ts';

export function withoutCalls({ skip }: Turn): Outcome {
  return skip ? skipped(skip.reason, skip.detail) : NO_CALLS;
}

/** A model can put anything in a tool's name, so only one that looks like a name is shown. */
export function nameOf({ name }: ToolCall): string {
  return /^[A-Za-z_][\w.-]{0,63}$/.test(name) && !/\d{5}|(?:\d[A-Za-z]+){3}/.test(name) ? name : 'a tool';
}

/** `getJobStatus` and `get_job_status` are both "get job status". */
export function wordsOfName(name: string): string {
  return name
    .replaceAll(/(?<=[a-z])(?=[A-Z])|[^A-Za-z]+/g, ' ')
    .trim()
    .toLowerCase();
}

const ONLY_READS =
  /\b(?:get|search|find|list|read|look ?up|fetch|retrieve|query|view|show|describe|think|reflect|plan|log|note|calculate|track|check(?! (?:in|out)))\b/;

/** Whether a tool changes nothing, going by its name. */
export function onlyReads(name: string): boolean {
  return ONLY_READS.test(wordsOfName(name));
}

/** Only the opening counts: a page or a log that a tool fetched may speak of errors anywhere. */
const ERROR_TEXT = new RegExp(
  `^\\W{0,3}(?:${[
    /(?:tool |api |http |internal |server |unexpected |validation |execution )*(?:error|exception|fatal|failure|fehler|erreur|fout|错误|エラー)(?: ?[:：!\]>(]| (?:code:? )?#?[a-z]{0,4}-?\d{3,6}\b| -|\.?$| (?:executing|calling|invoking|running|while|occurred|in tool)\b)/,
    /[\w.]{1,80}(?:error|exception)(?::|\(|$| at |\n)|[\w.]{0,60}\.(?:errors?|exceptions?)\.\w+[:(]|(?:uncaught|unhandled) \w*(?:error|exception|promise)|panic: /,
    /(?:invalid|missing|expired|incorrect|bad) (?:\w+ )?(?:api.key|token|credentials|arguments?|parameters?|request)(?:[:.]|$| provided| for)|not (?:authenticated|authori[sz]ed)\.?$|forbidden\.?$|too many requests|quota exceeded/,
    /(?:sorry\W+)?(?:the )?(?:\S+ ){0,3}(?:service|server|api|tool|database|backend|upstream) (?:did not respond|is (?:down|not responding|unreachable)|could not be reached|returned an error)/,
    /(?:!doctype html>\s*<)?html[^]{0,80}<title>\s*[45]\d\d\b/,
    /traceback \(most recent|an? (?:\w+ )?(?:error|exception) (?:has )?occurred|something went wrong/,
    /(?:failed|unable) to \w(?![^.\n]*\?)|could not (?:connect|be reached)|(?:\w+ ){0,2}(?:failed|timed out)(?: ?[:(]|\.?$| with| after)/,
    /(?:http\S{0,4} |status(?: code)?:? )[45]\d\d\b|[45]\d\d:? (?:bad|unauth|forbidden|not found|too many|internal|service|gateway|client error|server error)/,
    /(?:permission|access) denied|connection (?:refused|reset)|unauthori[sz]ed\b|rate limit (?:exceeded|reached)|service unavailable|internal server error|timeout\.?$|(?:connect |getaddrinfo )?e(?:conn[a-z]+|notfound|timedout)\b|(?:\S+ ){1,3}(?:command not found|no such file)|(?:\S+ ){0,3}(?:service|server|api) is (?:\w+ )?unavailable|tool_use_error/,
  ]
    .map(({ source }) => source)
    .join('|')})`,
  'i',
);
/** In a result of one short line, these phrases tell of a failure wherever they stand. */
const ERROR_REMARK = anyOf(
  /\b(?:timed out|try again later|validation errors? for|unknown (?:tool|function|command|method)|syntax error|(?:permission|access) denied|connection (?:refused|reset|lost|closed))\b/,
  /\b(?:could not|couldn't|cannot|unable to|failed to) (?:connect|reach|resolve|retrieve|fetch|load|open|parse|read|write|execute|complete|process)\b/,
  /^[^:]{0,40}\b(?:connection|request|call|query|operation|authentication|command|look-?up)\b[\w ]{0,30} failed\b/,
  /^(?:ORA|SQLSTATE|ERR|E)[-_ [][\dA-Z_]{3,30}\]?:/,
);
const LONGEST_REMARK = 120;
const NO_ERROR = /^(?:|none|null|false|ok|no|0|success|no errors?)$/i;

function isSet(value: unknown): boolean {
  if (typeof value === 'string') return !NO_ERROR.test(value);
  if (Array.isArray(value)) return value.length > 0;
  // A number under `error` is as often a measurement as a code.
  return isObject(value) ? Object.values(value).some((inner) => inner && isSetOrCode(inner)) : value === true;
}

function isSetOrCode(value: unknown): boolean {
  return typeof value === 'number' || isSet(value);
}

function reportsError(result: unknown): boolean {
  if (typeof result === 'string') {
    const parsed = result.startsWith('{') ? tryParseJson(result) : undefined;
    if (parsed !== undefined) return reportsError(parsed);
    if (result.length <= LONGEST_REMARK && !/^\[|\?|\b(?:if|when|how)\b/i.test(result) && ERROR_REMARK.test(result))
      return true;
    return ERROR_TEXT.test(result.slice(0, 160)) || /^\{'error': ['"{]/.test(result);
  }
  // MCP and Anthropic wrap a text in a list of parts.
  if (Array.isArray(result)) return result.length === 1 && result[0]?.type === 'text' && reportsError(result[0].text);
  if (!isObject(result)) return false;
  const { error, errors, exception, status, success, ok } = result;
  const exitCode = result.exit_code ?? result.exitCode ?? result.returncode;
  const code =
    result.status_code ?? result.statusCode ?? result.http_status ?? status ?? (result.message && result.code);
  return (
    [
      error,
      errors,
      exception,
      result.Error,
      result.isError,
      result.is_error,
      result.error_message,
      result.errorMessage,
    ].some(isSet) ||
    success === false ||
    ok === false ||
    (typeof exitCode === 'number' && exitCode !== 0) ||
    // A status of "failed" is left out: it is usually that of the payment or the job that was looked up.
    (typeof status === 'string' && status.toLowerCase() === 'error') ||
    (typeof code === 'number' && code >= 400 && code < 600) ||
    (Object.keys(result).length === 1 &&
      reportsError(result.result ?? result.output ?? result.content ?? result.detail ?? result.message))
  );
}

/** Whether the tool failed, by its span's status or by what it returned. */
export function hasFailed(call: ToolCall): boolean {
  return call.failed || reportsError(call.result);
}
