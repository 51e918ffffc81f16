import { skipped, type Outcome } from '../model/result.ts';
import type { Turn } from '../model/turn.ts';

export const SOURCE_NAMES = {
  retrieved_documents: 'retrieved documents',
  tool_results: 'tool results',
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

const DOCUMENT_WORDS =
  'context|documents?|docs?|sources?|passages?|excerpts?|snippets?|articles?|facts|knowledge(?:[ _]base)?|references?|' +
  'search[ _]results?|polic(?:y|ies)|faq|transcript|text|information|data|notes|kontext|contexte|contexto|' +
  'dokumente?n?|documentos?|documenten|quellen?|bronnen|fuentes';
/** What introduces a document: a label, a heading, a tag, a numbered source or a long quotation. */
const DOCUMENT_START = new RegExp(
  [
    `\\b(?:${DOCUMENT_WORDS})\\b(?: ?#?\\d+| below| provided| [([][^\\n)\\]]{0,40}[)\\]])?[*" ]{0,3}:`,
    `^(?:#{1,6}|[-=*]{2,8}) ?(?:\\w+ )?(?:${DOCUMENT_WORDS})\\b`,
    `<(?:\\w{1,20}[_-])?(?:${DOCUMENT_WORDS})\\b`,
    '^\\[(?:doc|source)? ?\\d+\\]',
    '"""',
    '(?:資料|资料|文档|文書|上下文|コンテキスト|参考|문서|контекст|документы?)[:：]',
  ].join('|'),
  'im',
);
const SENTENCE = /[^\n.!?。！？]+[.!?。！？]?/g;
const INSTRUCTION =
  /\b(?:you|your|must|should|never|always|please|do not|don't|the (?:user|assistant))\b|^[\s\d*#)-]*(?:be|use|answer|respond|reply|keep|avoid|if|when|ask|help|provide|give|write|act|stay|follow|make|only|call|refuse|include|explain|format|cite|say|speak|offer|ensure|prefer|start|end|greet|tell|think|return|do|summari[sz]e|escalate|maintain)\b/i;
const PERSONAL = /\b(?:i|my|me|we|our)\b|[?？]$/i;
const REFERS_TO_TEXT =
  /\b(?:summari[sz]e|summary|according to|based on|the following|below|above|this (?:text|article|document|passage))\b/i;

/** Whether at least `length` characters of `text` are statements, rather than instructions or a person's own story. */
function statesFacts(text: string, length: number, isUser: boolean): boolean {
  if (text.length < length) return false;
  let stated = 0;
  for (const [sentence] of text.matchAll(SENTENCE)) {
    if (!INSTRUCTION.test(sentence) && !(isUser && PERSONAL.test(sentence))) stated += sentence.length;
    if (stated >= length) return true;
  }
  return false;
}

function introducesDocument(text: string, length: number): boolean {
  const start = DOCUMENT_START.exec(text);
  return start !== null && text.length - start.index - start[0].length >= length;
}

// An app sends the same system prompt with every turn.
let lastSystem = { text: '', holdsDocuments: false };

function systemHoldsDocuments(text: string): boolean {
  if (text !== lastSystem.text) {
    lastSystem = { text, holdsDocuments: introducesDocument(text, 25) || statesFacts(text, 200, false) };
  }
  return lastSystem.holdsDocuments;
}

function userPastedDocument(text: string): boolean {
  if (text.length < 60) return false;
  return introducesDocument(text, 50) || statesFacts(text, REFERS_TO_TEXT.test(text) ? 120 : 700, true);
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
    const documents = results.map((result) => (typeof result === 'string' ? result : JSON.stringify(result)));
    return { source: 'tool_results', documents };
  }
  if (turn.system && systemHoldsDocuments(turn.system)) return { source: 'system_prompt', documents: [turn.system] };
  const said = turn.history.flatMap(({ role, parts }) =>
    role === 'user' ? parts.flatMap((part) => (part.type === 'text' ? [part.text] : [])) : [],
  );
  const pasted = [...said, turn.query ?? ''].filter(userPastedDocument);
  return pasted.length > 0 ? { source: 'user_message', documents: pasted } : null;
}
