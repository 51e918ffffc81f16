import type { Message, Part } from '../../model/turn.ts';
import { toDocuments } from './messages.ts';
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
  const isKept = (part: Part): boolean => {
    if (part.type === 'tool_call' && isHostedSearch(part)) return !ids.add(part.id);
    if (part.type !== 'tool_result' || !ids.has(part.id)) return true;
    for (const text of toDocuments(objectIn(part.result).results ?? part.result)) documents.push(text);
    return false;
  };
  const kept = messages.map(({ role, parts }) => ({ role, parts: parts.filter(isKept) }));
  return { messages: kept.filter(({ parts }) => parts.length > 0), documents };
}
