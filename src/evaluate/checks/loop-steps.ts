// Puts tool calls into a form in which two are equal if nothing that matters has changed between them.
import { canonicalJson, isObject, tryParseJson } from '../../model/json.ts';
import type { ToolCall } from '../../model/turn.ts';
import { anyOf } from './patterns.ts';
import { hasFailed, onlyReads, wordsOfName } from './tool-calls.ts';

export interface Step {
  call: ToolCall;
  /** The words of the tool's name. */
  tool: string;
  request: string;
  reply: string;
  failed: boolean;
}

const CREATES = /^(?:create|send|book|submit|post|place|charge|trigger|open (?:ticket|case|issue))\b/;
/** Fields and figures that differ at every call, whether or not anything has happened. */
const INCIDENTAL = new RegExp(
  anyOf(
    /"(?:x-)?(?:(?:req(?:uest)?|trace|span|correlation|call|query|search|response)[_-]?id|nonce|ts|timestamp|(?:server|response|query|execution)_?time\w{0,4}|served_?by|attempts?|(?:took|elapsed|duration|latency)\w{0,8}|(?:\w{1,20}_)?ms|timems|(?:time|runtime)_s|seconds|(?:checked|fetched|retrieved|generated|served)_?at|as_of)":(?:"[^"]{0,80}"|[\d.]+)/,
    /(?<=":")\d{4}-\d\d-\d\d[t ][\d:.+z-]{5,30}/,
    // A time of day that follows a date, or that starts a line of a log.
    /(?<=20\d\d(?:-\d\d-\d\d)?[^\d"]{1,8})\d\d?:\d\d:\d\d[\d.]{0,7}/,
    /(?<=^"|\\n)\[?(?:\d{4}-\d\d-\d\d[t ])?\d\d:\d\d:\d\d[\d.,:+z-]{0,13}/,
    /\b(?:in|after|took|time[:=]) ?[\d.]{1,12} ?(?:m?s|sec(?:onds)?)\b|\([\d.]{1,12} ?(?:m?s|sec)\)/,
    // A notebook's count of cells, a process id, and an age at the end of a line.
    /\bin ?\[\d{1,5}\]|\bpid[ :=]{1,2}\d{1,7}|\b\d{1,4} ?[a-z]{1,7} ago\b|(?<=\d )(?:\d{1,3}[smhd]){1,2}(?="$|\\n)/,
    /\b(?:req(?:uest)?|trace|correlation|ray)[ _-]?id[:=]? ?[\w-]{4,60}/,
  ).source,
  'g',
);
/** A word with three digits or more, or a long one with any. Shorter figures are often counts, which show progress. */
const ID = /(?<![\w-])(?=(?:[a-z_-]{0,40}\d){3}|(?=[\w-]{6})[a-z_-]{0,40}\d)[\w-]{1,80}/g;
/** Arguments in which a model explains its call to the reader. Beside a `command`, so does a `description`. */
const COMMENTARY = /^(?:thought|thinking|reasoning|rationale|explanation)$/;

function comparable(value: unknown): string {
  const text = canonicalJson(value).toLowerCase().replaceAll(/ +/g, ' ').replaceAll(' "', '"');
  const essential = text.replaceAll(INCIDENTAL, '');
  // If removing times and ids leaves nothing, as in a clock's reply, the time is the content, so keep it.
  return /^\{(?:"\w+":"[\d t-]{0,11}")?\}$|^"[\d t-]{0,11}(?: ?\w{1,4})?"$/.test(essential) ? text : essential;
}

function withoutCommentary(input: unknown): unknown {
  if (!isObject(input)) return input;
  const kept = Object.entries(input).filter(
    ([key]) => !COMMENTARY.test(key) && !(key === 'description' && 'command' in input),
  );
  return kept.length > 0 ? Object.fromEntries(kept) : input;
}

function replyOf({ name, result }: ToolCall): string {
  const value = typeof result === 'string' && /^[[{]/.test(result) ? (tryParseJson(result) ?? result) : result;
  // The same hits in another order are nothing new.
  return Array.isArray(value) && onlyReads(name) ? value.map(comparable).toSorted().join() : comparable(value);
}

export function stepOf(call: ToolCall): Step {
  const tool = wordsOfName(call.name);
  const failed = hasFailed(call);
  const reply = replyOf(call);
  const request = `${call.name} ${comparable(withoutCommentary(call.arguments))}`;
  // A new id is progress in a listing, but not in an error or when the same thing is created again.
  return { call, tool, request, failed, reply: failed || CREATES.test(tool) ? reply.replaceAll(ID, '') : reply };
}
