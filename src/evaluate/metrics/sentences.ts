const wordSet = (words: string): Set<string> => new Set(words.split(' '));

// NLTK learnt its abbreviations from newspapers, so "e.g.", "etc." and "no." end a sentence there, and here.
const ABBREVIATIONS = wordSet(
  'mr mrs ms messrs dr prof sr jr st gen col lt maj adm sen rep reps inc corp co cos ltd bros ave ft mg vs ok yr ' +
    'jan feb aug sep sept oct nov dec tues wed fri a.m p.m u.s u.k u.n u.s.a u.s.s.r d.c l.a n.y n.j n.c ph.d m.b.a ' +
    'ala ariz calif colo conn ct fla ga ill kan ky mich minn nev okla ore pa tenn va vt wash wis',
);
const SENTENCE_OPENERS = wordSet(
  'the it he they i in but nor however this these there if when while since although though yet so even ' +
    'many most some both under among instead indeed meanwhile moreover nevertheless nonetheless thus similarly ' +
    'despite according separately',
);
const COMMON_WORDS = wordSet(
  'a an and as we she that at by do for how is no not of on or our then to what which who why with you your',
);

// Of several marks in one word, only the last can end a sentence.
const POSSIBLE_END = /[.?!](?=[)";}\]*:@'({[]|\s+\S)(?![^\s.?!]*[.?!])/g;
const CLOSERS = /["')\]}]+(?=\s|--|$)/y;
const NEXT_WORD = /\s*([A-Za-z][\w-]{0,40}|\S)/y;
const LAST_WORD = /(?:^|[\s()"`;{}[\]*:@']|--)[-,&#]*([^\s()"`;{}[\]*:@']*)$/;

function periodEndsSentence(text: string, index: number): boolean {
  const word = LAST_WORD.exec(text.slice(Math.max(0, index - 24), index))?.[1]!.toLowerCase() ?? '';
  NEXT_WORD.lastIndex = index + 1;
  const next = NEXT_WORD.exec(text)?.[1] ?? '';
  const opensSentence = /^[A-Z]/.test(next) && SENTENCE_OPENERS.has(next.toLowerCase());
  const continues = /^[a-z;:,.!?]/.test(next);
  if (word.endsWith('.') || ABBREVIATIONS.has(word.split('-').at(-1)!)) return opensSentence;
  if (/^[c-hk-nprstvw]$/.test(word)) return false;
  const isInitialBeforeName =
    /^[A-Z]{2}/.test(text[index - 1] + next) && !opensSentence && !COMMON_WORDS.has(next.toLowerCase());
  if (/^[a-z]$/.test(word)) return !continues && !isInitialBeforeName;
  return !(continues && /^[.,]?\d[\d,.-]*$/.test(word));
}

/** Splits ASCII text where NLTK's trained English model would, by rule. */
export function splitSentences(text: string): string[] {
  const sentences: string[] = [];
  let start = 0;
  for (const { 0: mark, index } of text.matchAll(POSSIBLE_END)) {
    if (mark === '.' && !periodEndsSentence(text, index)) continue;
    CLOSERS.lastIndex = index + 1;
    const end = CLOSERS.test(text) ? CLOSERS.lastIndex : index + 1;
    sentences.push(text.slice(start, end).trim());
    start = end;
  }
  return [...sentences, text.slice(start).trim()];
}
