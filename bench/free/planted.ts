// Plants one wrong fact in a recorded answer, to see how often claims_supported notices it among a large tool result.
import type { Turn } from '../../src/model/turn.ts';

type Change = (answer: string, random: () => number) => string;

/** Changes the last match, with an offset from 1 to `most`. */
function changing(pattern: RegExp, most: number, change: (found: string, offset: number) => string | number): Change {
  return (answer, random) => {
    const last = [...answer.matchAll(pattern)].at(-1);
    if (!last) return answer;
    const wrong = change(last[0], 1 + Math.floor(random() * most));
    return answer.slice(0, last.index) + wrong + answer.slice(last.index + last[0].length);
  };
}

export const FAULTS: Record<string, Change> = {
  amount: changing(/(?<=\$)\d+(?![\d,])/g, 40, (amount, offset) => Number(amount) + offset),
  date: changing(
    /(?<=(?:\d{4}-\d\d-|\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]* ))\d\d(?!\d)/g,
    18,
    (day, offset) => 10 + ((Number(day) + 9 + offset) % 19),
  ),
  id: changing(
    /(?<=\b[A-Z]{2,}|[a-z]_)\d{3,}\b/g,
    9,
    (digits, offset) => digits.slice(0, -1) + ((Number(digits.at(-1)) + offset) % 10),
  ),
};

/** The turns that have a fact of this kind, each with that fact changed. */
export function withFault(turns: Turn[], change: Change, random: () => number): Turn[] {
  return turns.flatMap((turn) => {
    const response = turn.response && change(turn.response, random);
    return response === turn.response ? [] : { ...turn, response };
  });
}
