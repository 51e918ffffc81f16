export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Parses `text`, or returns undefined if it is not JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Once parsed, each object, array and list item takes about this much memory, however short its text is. */
const VALUE_BYTES = 32;
/** Which parts of a text are sampled. The start is left out, because a message's opening is denser than the rest. */
const SAMPLE = { first: 256, length: 48, every: 1021 };
const [COMMA, BRACE, BRACKET] = [44, 123, 91];

/** Estimates from a sample how much memory `text` takes once parsed as JSON. Never less than its length. */
export function parsedSize(text: string): number {
  let [values, sampled] = [0, 1];
  for (let start = SAMPLE.first; start < text.length; start += SAMPLE.every) {
    const end = Math.min(start + SAMPLE.length, text.length);
    sampled += end - start;
    for (let at = start; at < end; at++) {
      const code = text.charCodeAt(at);
      if (code === COMMA || code === BRACE || code === BRACKET) values++;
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
