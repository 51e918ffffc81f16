// Converts a row from a user's file into the shapes that `turnFromRow` reads. A malformed list is refused, because it
// would otherwise be scored as text, with its brackets and quotes.
import { UserError } from './errors.ts';
import { isObject, tryParseJson, type JsonObject } from './json.ts';
import { readPythonLiteral } from './python-literal.ts';
import { readConversation } from './row-conversation.ts';
import { fromRowMessages, readMessages, readToolCall, textOf } from './row-messages.ts';
import { asList, isTextList, referenceList, unpacked } from './row-values.ts';
import { readToolDefinition } from './row.ts';

/** How a printed list of messages begins, for telling one that is cut off from an ordinary text. */
const OPENS_MESSAGES = /^\s*\[\s*(\{\s*(['"])role\2\s*:\s*['"](user|assistant|system)['"]|\w+Message\()/;
const OPENS_PYTHON_LIST = /^\s*(\[|array\(\[)\s*('[^\n]*'(,| '|\n|\])|\{'|Document\()/;
/** What pandas and spreadsheets write for a missing list. */
const NO_VALUE = /^\s*(nan|none|null|n\/a|<na>)?\s*$/i;
const TEXT_PARTS = new Set<unknown>(['text', 'input_text', 'output_text']);

function refuse(column: string, problem: string): UserError {
  return new UserError('invalid_dataset', `"${column}" ${problem}`);
}

/** Refuses a list that was cut off. A whole list with words after it, as in a question about code, is ordinary text. */
function refuseCutOff(column: string, text: string, openings: RegExp[]): void {
  if (!openings.some((opening) => opening.test(text)) || readPythonLiteral(text, 0, { isFromTable: true })) return;
  throw refuse(column, 'begins as a list but cannot be read as one. It may be cut off; save the rows as JSONL.');
}

/** The messages in a value that is one message, holds some, or is a model's whole reply. */
function messagesIn(value: unknown): JsonObject[] | undefined {
  if (!isObject(value)) return readMessages(value);
  // An answer may itself be a record that has a `role`, such as a member of staff.
  const isOneMessage = /^(user|human|assistant|ai|model|system|developer)$/i.test(String(value.role ?? value.type));
  const choice = Array.isArray(value.choices) ? value.choices[0] : undefined;
  const inner = isObject(choice) && choice.message ? [choice.message] : (value.messages ?? value.output);
  return (Array.isArray(inner) ? readMessages(inner) : undefined) ?? (isOneMessage ? readMessages([value]) : undefined);
}

function isTextParts(value: unknown): value is { text: string }[] {
  const isText = (part: unknown): boolean =>
    isObject(part) && TEXT_PARTS.has(part.type) && typeof part.text === 'string';
  return Array.isArray(value) && value.length > 0 && value.every(isText);
}

/** Cleans a query or a response. JSON that is not messages stays as it is, because an answer may itself be JSON. */
function cleanSaid(column: string, written: unknown, row: JsonObject): unknown {
  const value = unpacked(written);
  if (typeof value === 'string') {
    refuseCutOff(column, value, [OPENS_MESSAGES]);
    return value;
  }
  const messages = messagesIn(value);
  if (messages?.length) return messages;
  if (isTextParts(value)) return value.map(({ text }) => text).join('\n');
  if (Array.isArray(value) && value.some((part) => isTextParts([part]))) {
    return [{ role: column === 'query' ? 'user' : 'assistant', content: value }];
  }
  const [only, another] = isObject(written) ? Object.entries(written) : [];
  if (only && !another && ['text', 'content'].includes(only[0]) && typeof only[1] === 'string') return only[1];
  const isJsonText = typeof written === 'string' && tryParseJson(written) !== undefined;
  const isComparedWhole = column === 'response' && (referenceList(row.ground_truth)?.length ?? 0) > 1;
  if (isJsonText || !isTextList(value) || value.length === 0) {
    if (Array.isArray(value) && value.some((item) => readMessages([item]))) {
      throw refuse(column, 'mixes messages with other values. Each message needs `role` and `content`.');
    }
    return written;
  }
  if (value.length === 1) return value[0];
  if (isComparedWhole) return written;
  const fix = column === 'query' ? 'Put the messages of a conversation in `turns`.' : 'Give each a row of its own.';
  throw refuse(
    column,
    `is a list of ${value.length} texts. ${fix} If the list is itself the text, write it as JSON in a string.`,
  );
}

/** A reference answer or a system prompt, where that is written as a message. */
function cleanText(column: string, written: unknown): unknown {
  const value = unpacked(written);
  if (typeof value === 'string') refuseCutOff(column, value, [OPENS_MESSAGES, OPENS_PYTHON_LIST]);
  if (typeof value !== 'object') return value;
  if (isTextParts(value)) return value.map(({ text }) => text).join('\n');
  if (column === 'system' && isTextList(value)) return value.join('\n\n');
  const messages = fromRowMessages(messagesIn(value) ?? [], new Set());
  const isPlain = messages.length > 0 && messages.every(({ parts }) => parts.every(({ type }) => type === 'text'));
  if (isPlain) return (column === 'system' ? messages : messages.slice(-1)).map(textOf).join('\n\n');
  return written;
}

function cleanContext(column: string, written: unknown): unknown {
  const value = unpacked(written);
  if (typeof value !== 'string') return isTextList(value) && value.length > 0 ? value : written;
  refuseCutOff(column, value, [OPENS_PYTHON_LIST]);
  return value === 'nan' ? null : value;
}

function cleanMessages(column: string, written: unknown): unknown {
  if (typeof written === 'string' && NO_VALUE.test(written)) return null;
  const messages = messagesIn(unpacked(written));
  if (messages) return messages;
  throw refuse(column, 'is not a list of messages, each with `role` and `content`.');
}

/** Leaves plain text and numbers alone, since many files use this column for a conversation's id or title. */
function cleanConversation(column: string, written: unknown): unknown {
  const value = unpacked(written);
  const conversation = readConversation(value);
  if (conversation) return Array.isArray(value) ? conversation.messages : conversation;
  const isMeantAsOne =
    typeof value === 'string'
      ? OPENS_MESSAGES.test(value) || /^\s*\{\s*['"](messages|context)['"]/.test(value)
      : (isObject(value) && 'messages' in value) || (Array.isArray(value) && value.some(isObject));
  if (isMeantAsOne) throw refuse(column, 'needs `messages`: a list in which each has `role` and `content`.');
  return written;
}

function cleanTools(column: string, written: unknown): unknown {
  if (typeof written === 'string' && NO_VALUE.test(written)) return null;
  const value = unpacked(written);
  if (typeof value === 'string') throw refuse(column, 'is not a list in JSON or in Python.');
  if (isObject(value) && Object.keys(value).length === 0) return [];
  const read = column === 'tool_calls' ? readToolCall : readToolDefinition;
  const unread = asList(value).findIndex((entry) => read(entry).length === 0);
  if (unread >= 0) throw refuse(column, `has no tool's \`name\` in its entry ${unread + 1}.`);
  return value;
}

const CLEANERS = new Map<string, (column: string, written: unknown, row: JsonObject) => unknown>([
  ['query', cleanSaid],
  ['response', cleanSaid],
  ['system', cleanText],
  ['ground_truth', cleanText],
  ['context', cleanContext],
  ['messages', cleanMessages],
  ['conversation', cleanConversation],
  ['tool_calls', cleanTools],
  ['tool_definitions', cleanTools],
  ['turns', (_column, written) => unpacked(written)],
]);

/** One column's value. Throws a `UserError` that names the column, and never quotes the value. */
export function cleanValue(column: string, row: JsonObject): unknown {
  const clean = row[column] == null ? undefined : CLEANERS.get(column);
  return clean ? clean(column, row[column], row) : row[column];
}

const SAID = ['query', 'response', 'messages', 'conversation'];
export const CONTENT_COLUMNS: ReadonlySet<string> = new Set(
  [...CLEANERS.keys(), 'test_case_description'].filter((name) => name !== 'system'),
);
const USUAL_COLUMNS = new Set([...CONTENT_COLUMNS, 'system', 'id', 'label']);
const BY_LETTERS = new Map([...USUAL_COLUMNS].map((name) => [name.replaceAll('_', ''), name]));

/** `Ground Truth` is `ground_truth`. A column of the user's own keeps its spelling, which mappings refer to. */
export function columnName(header: string): string {
  const name = header.trim().replace(/^(item|sample)\.(?=.)/, '');
  return BY_LETTERS.get(name.toLowerCase().replaceAll(/[\s_-]/g, '')) ?? name;
}

export const isUsualColumn = (header: string): boolean => USUAL_COLUMNS.has(columnName(header));

export function columnNames(headers: string[]): string[] {
  const names = headers.map(columnName);
  const seen = new Set<string>();
  for (const name of names) {
    if (name && seen.has(name)) throw new UserError('invalid_dataset', `Two columns are named "${name}".`);
    seen.add(name);
  }
  return names;
}

/** Foundry's and OpenAI's eval files hold each row as `{item, sample}`, where `sample` is what the agent answered. */
function unwrapped(row: JsonObject): JsonObject {
  const { item, sample, ...beside } = row;
  if (!isObject(item)) return row;
  const others = Object.keys(beside).map(columnName);
  const isWrapper = Object.keys(item).some((key) => SAID.includes(columnName(key)))
    ? !others.some((name) => SAID.includes(name))
    : others.every((name) => name === 'id');
  return isWrapper ? { ...beside, ...(isObject(sample) ? sample : sample != null && { sample }), ...item } : row;
}

/** Gives the row's columns their usual names, and converts the values that a turn is built from. */
export function cleanRow(written: JsonObject): JsonObject {
  const inner = unwrapped(written);
  const keys = Object.keys(inner);
  if (keys.length === 0) throw new UserError('invalid_dataset', 'The row is empty.');
  const names = keys.every((key) => USUAL_COLUMNS.has(key)) ? keys : columnNames(keys);
  const row = names === keys ? { ...inner } : Object.fromEntries(keys.map((key, at) => [names[at], inner[key]]));
  for (const name of names) row[name] = cleanValue(name, row);
  const hasSample = inner !== written || keys.some((key) => key.startsWith('sample.'));
  const sampled = hasSample && !('response' in row) ? (row.output_items ?? row.output_text) : undefined;
  if (sampled != null) row.response = cleanSaid('response', sampled, row);
  return row;
}
