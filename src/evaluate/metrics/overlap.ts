export interface Overlap {
  /** Each item counts as often as it occurs on the side that has fewer of it. */
  shared: number;
  response: number;
  reference: number;
}

type Numbered = [response: Int32Array, reference: Int32Array, distinct: number];

/** Gives equal items equal numbers, from 0 up. */
function numbered<Item>(response: ArrayLike<Item>, reference: ArrayLike<Item>): Numbered {
  const numbers = new Map<Item, number>();
  const convert = (items: ArrayLike<Item>): Int32Array => {
    const converted = new Int32Array(items.length);
    for (let index = 0; index < items.length; index++) {
      let number = numbers.get(items[index]!);
      if (number === undefined) numbers.set(items[index]!, (number = numbers.size));
      converted[index] = number;
    }
    return converted;
  };
  return [convert(response), convert(reference), numbers.size];
}

function overlapOf([response, reference, distinct]: Numbered): Overlap {
  const unused = new Int32Array(distinct);
  for (const number of reference) unused[number]!++;
  let shared = 0;
  for (const number of response) if (unused[number]!-- > 0) shared++;
  return { shared, response: response.length, reference: reference.length };
}

/** The overlap of single tokens, of pairs, and so on up to runs of `longest`. */
export function ngramOverlaps(response: string[], reference: string[], longest: number): Overlap[] {
  const tokens = numbered(response, reference);
  const overlaps = [overlapOf(tokens)];
  // An n-gram is a numbered (n-1)-gram and one more token, so no n-gram is ever built as text.
  for (let grams = tokens, order = 1; order < longest; order++) {
    const extend = (side: 0 | 1): number[] => {
      const keys: number[] = [];
      for (let index = order; index < tokens[side].length; index++)
        keys.push(grams[side][index - order]! * tokens[2] + tokens[side][index]!);
      return keys;
    };
    grams = numbered(extend(0), extend(1));
    overlaps.push(overlapOf(grams));
  }
  return overlaps;
}

// Sums of two blocks must stay within a signed 32-bit integer.
const BLOCK = 30;
const FULL_BLOCK = (1 << BLOCK) - 1;

/** What one block of columns adds to the length. V8 optimises this badly when it is written inside its caller's loop. */
function matchesInBlock(block: Int32Array, rows: Int32Array, positions: Int32Array, carries: Uint8Array): number {
  for (let bit = 0; bit < block.length; bit++) positions[block[bit]!]! |= 1 << bit;
  let unmatched = FULL_BLOCK;
  for (let row = 0; row < rows.length; row++) {
    const matches = positions[rows[row]!]!;
    const sum = (unmatched + (unmatched & matches) + carries[row]!) | 0;
    carries[row] = sum >> BLOCK;
    unmatched = (sum | (unmatched & ~matches)) & FULL_BLOCK;
  }
  for (const number of block) positions[number] = 0;
  let count = 0;
  for (let matched = ~unmatched & FULL_BLOCK; matched !== 0; matched &= matched - 1) count++;
  return count;
}

/** Hyyrö's bit-parallel method, one block of columns at a time so that memory stays linear. */
function commonSubsequenceLength(columns: Int32Array, rows: Int32Array, distinct: number): number {
  const positions = new Int32Array(distinct);
  const carries = new Uint8Array(rows.length);
  let length = 0;
  for (let start = 0; start < columns.length; start += BLOCK)
    length += matchesInBlock(columns.subarray(start, start + BLOCK), rows, positions, carries);
  return length;
}

/** Aligning costs the product of the two lengths, and this many tokens on each side take about a tenth of a second. */
export const LONGEST_ALIGNED = 50_000;

/** The longest common subsequence. Undefined where the parts that differ are too long to align. */
export function subsequenceOverlap(response: string[], reference: string[]): Overlap | undefined {
  const [a, b, distinct] = numbered(response, reference);
  const shorter = Math.min(a.length, b.length);
  let head = 0;
  while (head < shorter && a[head] === b[head]) head++;
  let tail = 0;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const [columns, rows] = [a.subarray(head, a.length - tail), b.subarray(head, b.length - tail)];
  if (columns.length * rows.length > LONGEST_ALIGNED ** 2) return undefined;
  const shared = head + tail + commonSubsequenceLength(columns, rows, distinct);
  return { shared, response: a.length, reference: b.length };
}

export function precisionRecall({ shared, response, reference }: Overlap): {
  precision: number;
  recall: number;
  f1: number;
} {
  if (shared === 0) return { precision: 0, recall: 0, f1: 0 };
  return { precision: shared / response, recall: shared / reference, f1: (2 * shared) / (response + reference) };
}
