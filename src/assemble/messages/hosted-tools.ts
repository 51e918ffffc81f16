import type { Message, Part } from '../../model/turn.ts';
import { toDocuments } from './documents.ts';
import { withParts } from './parts.ts';
import { objectIn } from './values.ts';

const SEARCH = /^(file|web|azure_ai)_search_call$/;

function isHostedSearch(part: Part): boolean {
  return part.type === 'tool_call' && SEARCH.test(part.name);
}

/** A search that the provider ran within one model call is retrieval, and no tool call of the app's. */
export function withoutHostedSearches(messages: Message[]): { messages: Message[]; documents: string[] } {
  const documents: string[] = [];
  if (!messages.some(({ parts }) => parts.some(isHostedSearch))) return { messages, documents };
  const ids = new Set<string | null>();
  const searchParts = new Set<Part>();
  for (const part of messages.flatMap(({ parts }) => parts)) {
    if (part.type === 'tool_call' && isHostedSearch(part)) {
      ids.add(part.id);
      searchParts.add(part);
    } else if (part.type === 'tool_result' && ids.has(part.id)) {
      for (const text of toDocuments(objectIn(part.result).results ?? part.result)) documents.push(text);
      searchParts.add(part);
    }
  }
  return { messages: withParts(messages, (part) => !searchParts.has(part)), documents };
}

/** A reply without what the model said before a search, where it said more after it. */
export function withoutSearchPreambles(reply: Message[]): Message[] {
  if (!reply.some(({ parts }) => parts.some(isHostedSearch))) return reply;
  const parts = reply.flatMap((message) => message.parts);
  const answerAt = parts.findLastIndex((part) => part.type === 'text' && part.text.trim() !== '');
  const searchAt = parts.findLastIndex((part, at) => at < answerAt && isHostedSearch(part));
  const earlier = new Set(parts.slice(0, searchAt + 1));
  return withParts(reply, (part) => part.type !== 'text' || !earlier.has(part));
}
