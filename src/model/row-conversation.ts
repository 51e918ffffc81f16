// The `conversation` column of Azure's evaluation SDK: `{messages, context}`, where each message may have a `context` too.
import { isObject, type JsonObject } from './json.ts';
import { fromRowMessages, readMessages } from './row-messages.ts';
import { documentsOf, unpacked } from './row-values.ts';

export interface RowConversation {
  messages: JsonObject[];
  /** The context that every answer shares. */
  context?: unknown;
}

/** A bare list of messages is a conversation too. Undefined for anything else, such as a conversation's id. */
export function readConversation(column: unknown): RowConversation | undefined {
  const value = unpacked(column);
  const whole = isObject(value) ? value : { messages: value };
  const messages = readMessages(whole.messages);
  return messages && { ...whole, messages };
}

/** Where each turn ends: before a user's message that follows an answer, and at the end. */
function turnEnds(messages: JsonObject[]): number[] {
  const ends: number[] = [];
  let [isAsked, isAnswered] = [false, false];
  for (const [index, { role, parts }] of fromRowMessages(messages, new Set()).entries()) {
    if (role === 'user' && isAnswered) ends.push(index);
    if (role === 'user') [isAsked, isAnswered] = [true, false];
    if (role === 'assistant') isAnswered = isAsked && parts.every(({ type }) => type !== 'tool_call');
  }
  return [...ends, messages.length];
}

/** The conversation as it stood at the end of each of its turns. */
export function conversationByTurn(conversation: RowConversation): RowConversation[] {
  const { messages } = conversation;
  return turnEnds(messages).map((end) => ({ ...conversation, messages: messages.slice(0, end) }));
}

/** The shared documents, plus those attached to the last turn's messages or to all messages. */
export function conversationDocuments({ messages, context }: RowConversation, ofAllTurns: boolean): string[] {
  const own = messages.some((message) => message.context)
    ? messages.slice(ofAllTurns ? 0 : (turnEnds(messages).at(-2) ?? 0))
    : [];
  return [...new Set([context, ...own.map((message) => message.context)].flatMap(documentsOf))];
}
