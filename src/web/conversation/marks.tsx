// Marks are given as offsets into the raw text. To follow them through Markdown, each is written into the text as a
// pair of Unicode noncharacters, which are turned into <mark> elements once the text has been parsed.
import type { Child } from '../page.ts';

export interface TextMark {
  start: number;
  end: number;
}

const [OPEN, CLOSE] = ['\ufdd0', '\ufdd1'];
const SIGNS = /([\ufdd0\ufdd1])/g;
/** Markdown's own signs, which would lose their meaning with anything in front of them or behind them. */
const LEADING_SYNTAX = /^(?:[\s>#*_`|[+-]|\d+[.)]\s)*/;
const TRAILING_SYNTAX = /[\s*_`|)\]]/;

export function withSigns(text: string, marks: TextMark[]): string {
  const plain = text.replaceAll(SIGNS, '\ufffd');
  const signs = marks.flatMap(({ start, end }): [number, string][] => {
    const from = start + LEADING_SYNTAX.exec(plain.slice(start, end))![0].length;
    let to = Math.min(end, plain.length);
    while (to > from && TRAILING_SYNTAX.test(plain[to - 1]!)) to--;
    return from < to
      ? [
          [from, OPEN],
          [to, CLOSE],
        ]
      : [];
  });
  signs.sort(([a], [b]) => a - b);
  const pieces = signs.map(([at, sign], index) => plain.slice(signs[index - 1]?.[0] ?? 0, at) + sign);
  return pieces.join('') + plain.slice(signs.at(-1)?.[0] ?? 0);
}

/** Gives a function to be called on each piece of the signed text in order, since a mark may span several. */
export function createMarker(): (piece: string) => Child {
  let depth = 0;
  return (piece) =>
    piece.split(SIGNS).map((part) => {
      if (part === OPEN || part === CLOSE) depth += part === OPEN ? 1 : -1;
      else if (part) return depth > 0 ? <mark class={depth > 1 ? 'inner' : undefined}>{part}</mark> : part;
      return null;
    });
}
