import { isObject, parsedSize, tryParseJson } from '../../model/json.ts';

export const MARKER = '…[truncated]';
const MARKER_BYTES = Buffer.byteLength(MARKER);
/** Strings are not cut below this length. After that, whole items are dropped, so that the rest stays readable. */
const SHORTEST_STRING_BYTES = 128;
const MAX_DEPTH = 64;
/** JSON that would take more memory than this to parse is cut as plain text. */
const MAX_PARSED_BYTES = 32 * 2 ** 20;

function cutText(text: string, maxBytes: number): string {
  const bytes = Buffer.allocUnsafe(Math.max(maxBytes - MARKER_BYTES, 0));
  // `write` never leaves half a character.
  return bytes.toString('utf8', 0, bytes.write(text.slice(0, maxBytes))) + MARKER;
}

function prune(value: unknown, stringBytes: number, maxItems: number, depth: number): unknown {
  if (typeof value === 'string') return shorten(value, stringBytes);
  if (typeof value !== 'object' || value === null) return value;
  if (depth === MAX_DEPTH) return MARKER;
  const pruned = (item: unknown): unknown => prune(item, stringBytes, maxItems, depth + 1);
  if (Array.isArray(value)) {
    if (value.length <= maxItems) return value.map(pruned);
    // A history starts with the system prompt and ends with the question, so its middle goes.
    const tail = Math.ceil(maxItems / 2);
    const marker = isObject(value[0]) ? { truncated: `${value.length - maxItems} items` } : MARKER;
    return [...value.slice(0, maxItems - tail).map(pruned), marker, ...value.slice(-tail).map(pruned)];
  }
  const entries = Object.entries(value);
  if (entries.length === 0) return value;
  const kept = entries.slice(0, Math.max(maxItems, 8)).map(([key, item]) => [key, pruned(item)]);
  return Object.fromEntries(kept.length < entries.length ? [...kept, ['truncated', MARKER]] : kept);
}

/** The sizes of a value's strings as JSON, longest first, and the most items in any one array or object. */
function survey(value: unknown): { lengths: number[]; mostItems: number } {
  const lengths: number[] = [];
  let mostItems = 0;
  for (const stack = [value]; stack.length > 0;) {
    const item = stack.pop();
    if (typeof item === 'string' && item.length * 6 > SHORTEST_STRING_BYTES) {
      lengths.push(Buffer.byteLength(JSON.stringify(item)));
    } else if (typeof item === 'object' && item !== null) {
      const children = Object.values(item);
      mostItems = Math.max(mostItems, children.length);
      for (const child of children) stack.push(child);
    }
  }
  return { lengths: lengths.toSorted((a, b) => b - a), mostItems };
}

/** The length to which the longest strings must be cut, to save `excess` bytes in all. */
function levelFor(lengths: number[], excess: number): number {
  let sum = 0;
  for (const [index, length] of lengths.entries()) {
    sum += length;
    const level = Math.floor((sum - excess) / (index + 1));
    if (level >= (lengths[index + 1] ?? 0)) return level;
  }
  return 0;
}

function shortenJson(value: unknown, maxBytes: number): string {
  const { lengths, mostItems } = survey(value);
  // The first round only drops white space and needless escapes, which may be enough.
  let stringBytes = Infinity;
  let maxItems = Math.max(mostItems, 1);
  while (maxItems >= 1) {
    const text = JSON.stringify(prune(value, stringBytes, maxItems, 0));
    const length = Buffer.byteLength(text);
    if (length <= maxBytes) return text;
    const share = Math.min(maxBytes / length, 0.9);
    if (stringBytes === SHORTEST_STRING_BYTES) {
      maxItems = maxItems === 1 ? 0 : Math.max(Math.floor(maxItems * share), 1);
    } else {
      const level = stringBytes === Infinity ? levelFor(lengths, length - maxBytes) : Math.floor(stringBytes * share);
      stringBytes = Math.max(level, SHORTEST_STRING_BYTES);
    }
  }
  return JSON.stringify(Array.isArray(value) ? [MARKER] : { truncated: MARKER });
}

/** At most `maxBytes` of UTF-8, with a marker where something is left out. JSON of up to some MB stays valid. */
export function shorten(text: string, maxBytes: number): string {
  if (text.length * 3 <= maxBytes || Buffer.byteLength(text) <= maxBytes) return text;
  const value = /^\s*[[{]/.test(text) && parsedSize(text) <= MAX_PARSED_BYTES ? tryParseJson(text) : undefined;
  return value === undefined ? cutText(text, maxBytes) : shortenJson(value, maxBytes);
}
