const MOST_REMEMBERED = 32;
const LONGEST_TEXT = 64 * 1024;

/**
 * For work on what many turns repeat, such as a system prompt. A short list is searched instead of a Map, since hashing
 * each new copy of a long text takes longer than comparing it.
 */
export function rememberRecent<Value, Answer>(work: (value: Value) => Answer): (value: Value) => Answer {
  const values: Value[] = [];
  const answers: Answer[] = [];
  let next = 0;
  return (value) => {
    const at = values.indexOf(value);
    if (at >= 0) return answers[at]!;
    const answer = work(value);
    if (typeof value === 'string' && value.length > LONGEST_TEXT) return answer;
    [values[next], answers[next]] = [value, answer];
    next = (next + 1) % MOST_REMEMBERED;
    return answer;
  };
}
