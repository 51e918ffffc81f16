import type { Attributes } from '../../model/attributes.ts';
import { isObject, type JsonObject } from '../../model/json.ts';
import type { Message } from '../../model/turn.ts';
import { toMessage } from '../messages/messages.ts';
import { listIn, objectIn, structured, unquoted } from '../messages/values.ts';
import { readFreeForm, type Reading, type Side } from '../reading.ts';
import type { ContentEvent } from './gen-ai-events.ts';
import { readContent, readTool } from './standard-attributes.ts';
import { readUnlisted } from './unlisted.ts';

// Events and log records that hold messages under a name of their own. AWS's distro (AgentCore) is the main source: it
// moves all of a span's content into one record, whose body has `input.messages` and `output.messages`.

/** The distro keeps the attributes of the event that a message came from as its content. */
function fieldsOf(item: unknown): JsonObject {
  const { role, content } = objectIn(item);
  const isEvent = isObject(content) && (content.content ?? content.message) !== undefined;
  return isEvent ? { ...content, role, content: content.content ?? content.message } : objectIn(item);
}

/** AWS's distro sometimes presents a framework's whole input or output as one message. */
function isWholeValue({ content }: JsonObject): boolean {
  return typeof content === 'string' && content[0] === '{' && isObject(structured(content));
}

/** The distro lists every message of the assistant as output, so those before the last belong in the prompt. */
function interleaved(prompt: Message[], replies: Message[]): Message[] {
  const instructions = prompt.filter(({ role }) => role === 'system');
  const said = prompt.filter(({ role }) => role !== 'system');
  if (said.length !== replies.length + 1) return prompt;
  return instructions.concat(said.flatMap((message, at) => [message, ...replies.slice(at, at + 1)]));
}

function readGrouped(body: JsonObject, reading: Reading): void {
  const [asked, said] = [body.input, body.output].map((side) => listIn(objectIn(side).messages).map(fieldsOf)) as [
    JsonObject[],
    JsonObject[],
  ];
  reading.hasLogPerSpan = true;
  if (reading.kind === 'tool') return readTool(reading, undefined, asked[0]?.id, asked[0]?.content, said[0]?.content);
  const messagesOf = (side: Side, items: JsonObject[]): Message[] => {
    const listed = items.filter((item) => !isWholeValue(item) || item.role === 'tool');
    const isOwnList = listed.some(({ role }) => role !== 'system');
    for (const item of isOwnList ? [] : items.filter(isWholeValue))
      readFreeForm(reading, side, `${side}.messages`, unquoted(item.content));
    return listed.map((fields) => toMessage(fields, side === 'input' ? 'user' : 'assistant'));
  };
  const [prompt, replies] = [messagesOf('input', asked), messagesOf('output', said)];
  if (prompt.length > 0) reading.input ??= interleaved(prompt, replies.slice(0, -1));
  if (replies.length > 0) reading.output ??= replies.slice(-1);
  reading.finishReason ??= said.at(-1)?.finish_reason;
}

export function readOtherEvent({ attributes, body, name }: ContentEvent, reading: Reading): void {
  const fields = objectIn(body);
  if (objectIn(fields.input).messages ?? objectIn(fields.output).messages) return readGrouped(fields, reading);
  if (reading.kind === 'tool' || reading.kind === 'retrieval') return;
  const named = { ...fields, ...attributes } as Attributes;
  readContent(named, reading);
  readUnlisted(named, reading);
  if (body) readUnlisted({ [name]: body }, reading);
}
