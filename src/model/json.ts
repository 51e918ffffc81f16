export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value that `text` spells, or undefined where it is not JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Parsed, each object, array and further item takes about this much, however few characters spell it. */
const VALUE_BYTES = 32;
/** It begins past the opening of a message, which is denser than the rest. */
const SAMPLE = { first: 256, length: 48, every: 1021 };

/** About the memory that `text` takes if it is JSON and is parsed, judged by a sample. Never less than its length. */
export function parsedSize(text: string): number {
  let [values, sampled] = [0, 1];
  for (let start = SAMPLE.first; start < text.length; start += SAMPLE.every) {
    const end = Math.min(start + SAMPLE.length, text.length);
    sampled += end - start;
    for (let at = start; at < end; at++) {
      const character = text[at];
      if (character === ',' || character === '{' || character === '[') values++;
    }
  }
  return Math.round(text.length * Math.max(1, (VALUE_BYTES * values) / sampled));
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) =>
    isObject(item) ? Object.fromEntries(Object.entries(item).toSorted(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}
