// Tells a prompt that holds documents from one that only instructs or asks. Where in doubt it says no: a skip is
// harmless, whereas groundedness against mere instructions fails every answer that draws on general knowledge.

const DOCUMENT_WORDS =
  'context|documents?|docs?|sources?|passages?|excerpts?|snippets?|articles?|knowledge(?:[ _]base)?|faq|transcript|' +
  'search[ _]results?|kontext|contexte|contexto|dokumente?n?|documentos?|documenten|quellen?|bronnen|fuentes';
/** Headings that introduce instructions as often as documents. */
const VAGUE_WORDS = 'notes|facts|text|information|info|data|polic(?:y|ies)|references?|background|details';

/** A label, a heading or a tag made of one of `words`. */
function labelled(words: string): string[] {
  return [
    `(?:^[\\w *#-]{0,3}|[.!?] |\\b(?:this|these|the|following|retrieved|relevant|provided|our|dies\\w*|deze)(?: \\w{1,20})? )` +
      `(?:${words})\\b(?: ?#?\\d{1,4}| [([][^\\n)\\]]{0,40}[)\\]]|(?: \\w{1,12}){1,5})?[*" ]{0,3}:`,
    `^(?:#{1,6}|[-=*]{2,8}) ?(?:\\w{1,20} )?(?:${words})\\b`,
    `<(?:\\w{1,20}[_-])?(?:${words})\\b`,
  ];
}

const DOCUMENT_START = new RegExp(
  [
    ...labelled(DOCUMENT_WORDS),
    '^\\[(?:doc|source)? ?\\d{1,4}\\]',
    '"""',
    '(?:資料|资料|文档|文書|上下文|コンテキスト|参考|문서|контекст|документы?)[:：]',
  ].join('|'),
  'im',
);
const VAGUE_START = new RegExp(labelled(VAGUE_WORDS).join('|'), 'im');
const POINTS_TO_TEXT =
  /\b(?:summari[sz]e|summary|according to|based on|the following|what follows|below|above|only (?:from|use)|use only|this (?:text|article|document|passage))\b/i;

/** A full stop inside a number or an address does not end a sentence. */
const SENTENCE_END = /(?<=[.!?])\s+|(?<=[。！？])|\n/;
const INSTRUCTION = new RegExp(
  [
    "\\b(?:you|your|must|should|never|always|please|do not|don't|the (?:user|assistant)|today|current (?:date|time)|cutoff)\\b",
    '^[\\s\\d*#)-]{0,8}(?:be|use|answer|respond|reply|keep|avoid|if|when|ask|help|provide|give|write|act|stay|follow|' +
      'make|only|call|refuse|include|explain|format|cite|say|speak|offer|ensure|prefer|start|end|greet|tell|think|' +
      'return|do|summari[sz]e|escalate|maintain)\\b',
    '\\b(?:du|dich|dein\\w*|immer|niemals|jij|je|altijd|nooit|tu|vous|toujours|jamais|eres|usted|siempre|nunca)\\b',
    '你|请|不要|あなた|ください|하세요|всегда|никогда',
  ].join('|'),
  'i',
);
const OWN_STORY_OR_CODE = /\b(?:i|my|me|we|our)\b|[={}]|[^.!。！"”]$/i;

/** Whether `text` has about `length` characters of statements. In a system prompt, those with a figure count fourfold. */
function statesFacts(text: string, length: number, isUser: boolean): boolean {
  let stated = 0;
  for (const sentence of text.split(SENTENCE_END)) {
    if (sentence.length < 12 || INSTRUCTION.test(sentence) || (isUser && OWN_STORY_OR_CODE.test(sentence))) continue;
    stated += sentence.length * (!isUser && /\d/.test(sentence) ? 4 : 1);
    if (stated >= length) return true;
  }
  return false;
}

function introducesDocument(text: string, length: number): boolean {
  const after = (start: RegExp): string => {
    const match = start.exec(text);
    return match ? text.slice(match.index + match[0].length) : '';
  };
  return after(DOCUMENT_START).length >= length || statesFacts(after(VAGUE_START), length, false);
}

export function promptHoldsDocuments(prompt: string): boolean {
  return introducesDocument(prompt, 20) || statesFacts(prompt, POINTS_TO_TEXT.test(prompt) ? 100 : 200, false);
}

export function userPastedDocument(text: string): boolean {
  if (text.length < 60) return false;
  const isSetApart = POINTS_TO_TEXT.test(text) || text.trim().includes('\n\n');
  return introducesDocument(text, 40) || statesFacts(text, isSetApart ? 120 : 700, true);
}

const ENGLISH_WORDS = /\b(?:the|and|you|your|with|for|from|that|this|are|be|it|at|on|to)\b/gi;

/** Only in English are instructions told from statements well enough to rely on. */
export function readsAsEnglish(text: string): boolean {
  const sample = text.slice(0, 2000);
  return (sample.match(ENGLISH_WORDS)?.length ?? 0) * 80 >= sample.length;
}
