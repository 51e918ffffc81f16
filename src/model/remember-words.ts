const MOST_WORDS = 20_000;
/** V8 keeps a longer piece of a text as a view of it, so remembering one would keep the whole text in memory. */
const LONGEST_WORD = 12;

/** For work on each word of a text, since a few thousand words make up most of any language. */
export function rememberWords<Answer>(work: (word: string) => Answer): (word: string) => Answer {
  const answers = new Map<string, Answer>();
  return (word) => {
    let answer = answers.get(word);
    if (answer !== undefined) return answer;
    answer = work(word);
    if (answers.size >= MOST_WORDS) answers.clear();
    if (word.length <= LONGEST_WORD) answers.set(word, answer);
    return answer;
  };
}
