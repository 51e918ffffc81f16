import { skipped, type Outcome } from '../model/result.ts';
import type { Turn } from '../model/turn.ts';
import { promptHoldsDocuments, userPastedDocument } from './documents.ts';
import { textsOf } from './messages.ts';
import { asText } from './template.ts';

export const SOURCE_NAMES = {
  retrieved_documents: 'retrieved documents',
  tool_results: 'tool results',
  prompt_template: 'the prompt around the question',
  system_prompt: 'the system prompt',
  user_message: "the user's message",
} as const;

export interface Context {
  /** The first kind that the turn has, in the order of `SOURCE_NAMES`. */
  source: keyof typeof SOURCE_NAMES;
  documents: string[];
}

export const NO_CONTEXT: Outcome = skipped(
  'no_context',
  'The turn has no retrieved documents, no tool results, and no documents in its system prompt or user message.',
);

// An app sends the same system prompt with every turn.
let lastSystem = { text: '', holdsDocuments: false };

function systemHoldsDocuments(text: string): boolean {
  if (text !== lastSystem.text) {
    lastSystem = { text, holdsDocuments: promptHoldsDocuments(text) };
  }
  return lastSystem.holdsDocuments;
}

/** The documents in the prompt that an app built around the user's question, which a turn keeps as `prompt`. */
export function templatedDocuments({ fields: { prompt }, query }: Turn): string[] {
  if (typeof prompt !== 'string' || !query) return [];
  const at = prompt.lastIndexOf(query);
  const around = at < 0 ? '' : prompt.slice(0, at) + prompt.slice(at + query.length);
  return promptHoldsDocuments(around) ? [around] : [];
}

/** What the turn's tools returned, in earlier turns too, since a follow-up answer may rest on that. */
export function toolResultsOf(turn: Turn): unknown[] {
  const own = turn.toolCalls.map(({ result }) => result).filter((result) => result !== null);
  const messages = own.length > 0 ? turn.history : [...turn.history, ...turn.steps];
  const inMessages = messages.flatMap(({ parts }) =>
    parts.flatMap((part) => (part.type === 'tool_result' && part.result !== null ? [part.result] : [])),
  );
  return [...inMessages, ...own];
}

/** What an answer's claims can be checked against. Never the answer itself, nor a prompt that only instructs. */
export function contextOf(turn: Turn): Context | null {
  if (turn.context.length > 0) return { source: 'retrieved_documents', documents: turn.context };
  const results = toolResultsOf(turn);
  if (results.length > 0) {
    const documents = results.map(asText);
    return { source: 'tool_results', documents };
  }
  const templated = templatedDocuments(turn);
  if (templated.length > 0) return { source: 'prompt_template', documents: templated };
  if (turn.system && systemHoldsDocuments(turn.system)) return { source: 'system_prompt', documents: [turn.system] };
  const pasted = [...textsOf(turn.history, 'user'), turn.query ?? ''].filter(userPastedDocument);
  return pasted.length > 0 ? { source: 'user_message', documents: pasted } : null;
}
