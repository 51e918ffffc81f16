// Microsoft's Python, Node.js and Java exporters drop a log record's event name, which is where a message has its role.

import { isObject, tryParseJson } from '../../../../model/json.ts';
import type { LogRecord } from '../../../../otlp/records.ts';

const CHOICE = 'gen_ai.choice';
const DETAILS = 'gen_ai.client.inference.operation.details';
const ROLES = ['system', 'developer', 'user', 'assistant', 'tool'];
/** A message of which only the text is left. */
const UNKNOWN = 'unknown';

const messageOf = (role: string): string => `gen_ai.${role}.message`;

/** Undefined for a record that is no message. */
function nameByShape({ attributes, body }: LogRecord): string | undefined {
  if ('gen_ai.input.messages' in attributes || 'gen_ai.output.messages' in attributes) return DETAILS;
  if (typeof body !== 'string') return undefined;
  const fields = tryParseJson(body);
  if (!isObject(fields)) {
    // Azure cuts a body at 32,768 characters. The name lets the assembler say so.
    const firstKey = /^\{\s*"(\w+)"/.exec(body)?.[1];
    return firstKey === 'content' ? UNKNOWN : firstKey === 'index' || firstKey === 'finish_reason' ? CHOICE : undefined;
  }
  if ('finish_reason' in fields || ('index' in fields && 'message' in fields)) return CHOICE;
  if (ROLES.includes(fields.role as string)) return messageOf(fields.role as string);
  if ('tool_calls' in fields) return messageOf('assistant');
  if (!('content' in fields)) return undefined;
  if ('id' in fields || 'tool_call_id' in fields) return messageOf('tool');
  return Object.keys(fields).length === 1 ? UNKNOWN : undefined;
}

/**
 * Infers a message's role from the next one. A prompt ends with a user's message or a tool's result, and neither of
 * those comes right after a user's message.
 */
function roleBefore(next: string | undefined, isFirst: boolean): string {
  if (next !== messageOf('user') && next !== messageOf('tool')) return 'user';
  return isFirst ? 'system' : 'assistant';
}

/** Names the log records of one model call, which are in the order of their times. Those that are no message stay unnamed. */
export function restoreEventNames(logs: LogRecord[]): void {
  const messages = logs.map((log) => ({ log, name: log.eventName || nameByShape(log) })).filter(({ name }) => name);
  const unknown = messages.filter(({ name }) => name === UNKNOWN);
  // A query's rows come in no order, so with equal times any of these could be the question.
  const isOrdered = unknown.every(({ log }, at) => log.time !== unknown[at + 1]?.log.time);
  let next: string | undefined;
  for (const [at, { log, name }] of [...messages.entries()].toReversed()) {
    if (name !== UNKNOWN) log.eventName = name!;
    else if (isOrdered) log.eventName = messageOf(roleBefore(next, at === 0 || messages[at - 1]!.name === CHOICE));
    if (name !== DETAILS) next = log.eventName;
  }
}
