// Splits an answer into sentences, and tells those that state something from greetings, questions and offers.
import { anyOf } from '../patterns.ts';

export interface Span {
  start: number;
  end: number;
}

export interface Sentence extends Span {
  /** False for a sentence whose wording needs no source. Its numbers and links still do, unless it is an example. */
  isClaim: boolean;
}

const BOUNDARY =
  /```[^]*?(?:```|$)|\n|(?<!\b(?:Mr|Mrs|Ms|Dr|St|Jr|Sr|vs|No|Nr|[A-Za-z]|e\.g|approx|ca|bzw))[.!?]+["”')*]{0,3}(?= +[^a-z])|[。！？]/g;
const LIST_MARK = /^(?:[\s>#•*-]|(?:step )?\d{1,2}[.):](?!\d))*/i;

const NOT_A_CLAIM = anyOf(
  // Questions, headings and lead-ins.
  /[?？:：]\W{0,3}$/,
  // Courtesies.
  /^\W*(?:(?:hi|hello|hey|sure|certainly|of course|absolutely|okay|ok|great|perfect|got it|sounds good|understood|no problem|no worries|alright|good (?:morning|afternoon|evening|luck|question)|goodbye|bye|welcome|congratulations)\b[^.,!]{0,20}(?:[.!,]\W*)?$|thanks?\b|you(?:['’]re| are) (?:very |most )?welcome|my pleasure|(?:glad|happy|sorry) (?:to|i|for|about)\b|have an? (?:\w+ ){1,3}(?:day|trip|flight|evening|weekend|one|time|journey)|safe travels|take care|looking forward|enjoy\b|best regards|hope )/,
  /\b(?:let (?:me|us) know|feel free|hesitate to|anything else|(?:further|other|more) (?:questions|assistance|help)|please (?:provide|confirm|share|specify|tell|hold|wait|give|check|try)|you (?:might|may) (?:find|want|wish)|(?:could|can|would) you\b|one moment)/,
  // What the agent says about itself.
  /\bi(?:['’](?:ll|d|m)| (?:will|would|am|can(?! (?:confirm|see|tell|assure))|cannot|could|need|hope|understand|apologi[sz]e|appreciate|recommend|suggest|don['’]t|do not))\b|\bwe(?: apologi[sz]e| appreciate|(?:['’]ll| will)? need)\b|^let(?: me|['’]s)\b/,
  // What the agent says about its sources.
  /\bunable to (?:answer|provide|determine)|\b(?:passages?|context|documents?|sources?|article|text)\b[^.]{0,30}\b(?:do|does|did)(?: not|n['’]t) |\bnot (?:\w+ )?(?:mention(?:ed)?|specified|stated)\b|\bno mention of\b|\b(?:not|no|none)\b[^.]{0,60}\b(?:in|of) the (?:\w+ )?(?:passages?|context|documents?|sources?)\b/,
  // The commonest courtesies of other languages.
  /^\W*(?:gern(?:e| geschehen)|bitte(?: sehr| schön)?\W*$|(?:vielen )?danke?\b|hallo\W*$|guten (?:tag|morgen)|graag gedaan|bedankt|de rien|merci|bonjour\W*$|je vous en prie|avec plaisir|de nada|gracias|hola\W*$|prego|grazie|obrigad)|どういたしまして|ありがとう|こんにちは|申し訳|お気軽に|不客气|谢谢|감사합니다|пожалуйста\W*$|спасибо/,
);
/** A courtesy that leads in to a statement, which still needs a source. */
const LEAD_IN =
  /^(?:i(?:['’]m| am) (?:\w+ )?(?:sorry|afraid|glad|happy|pleased)|sorry|i (?:understand|apologi[sz]e|appreciate)|thanks?)\b(?:[^,.]{0,60}, but |(?: to (?:say|tell you|inform you|report|confirm|let you know))?(?<=afraid|say|you|report|confirm|know)(?<!thank you)(?: that|,)? )/i;
/** Longer than any courtesy. It keeps the patterns' work bounded on a text without full stops. */
const LONGEST_COURTESY = 400;

/** Where the sentences of `text` are, without list marks and without blocks of code. */
export function spansOf(text: string): Span[] {
  const spans: Span[] = [];
  let from = 0;
  const add = (to: number): void => {
    const written = text.slice(from, to).trimEnd();
    const start = from + LIST_MARK.exec(written)![0].length;
    if (start < from + written.length) spans.push({ start, end: from + written.length });
  };
  for (const { 0: boundary, index } of text.matchAll(BOUNDARY)) {
    add(boundary.startsWith('`') ? index : index + boundary.length);
    from = index + boundary.length;
  }
  add(text.length);
  return spans;
}

export function sentencesOf(answer: string): Sentence[] {
  return spansOf(answer).flatMap(({ start, end }) => {
    const leadIn = LEAD_IN.exec(answer.slice(start, Math.min(end, start + 120)))?.[0].length;
    const sentence = sentenceAt(answer, start + (leadIn ?? 0), end);
    return leadIn ? [{ start, end: sentence.start, isClaim: false }, sentence] : sentence;
  });
}

function sentenceAt(answer: string, start: number, end: number): Sentence {
  const text = answer.slice(start, end);
  const isHeading = answer[start - 1] === ' ' && answer[start - 2] === '#';
  const isClaim = !isHeading && /[\p{L}\d]/u.test(text) && (text.length > LONGEST_COURTESY || !NOT_A_CLAIM.test(text));
  return { start, end, isClaim };
}
