export type Property = [key: string, text: string];

/** Ids, names and counts are no longer than this. */
const LABEL_LENGTH = 128;
/** Some libraries write each message as attributes of its own, such as `llm.input_messages.12.message.content`. */
const NUMBERED = /\.\d+(\.|$)/;
const ANSWER = /output|completion|response|answer|result|explanation/i;

function rankOf([key, text]: Property): number {
  if (text.length <= LABEL_LENGTH && !NUMBERED.test(key)) return 0;
  return ANSWER.test(key) ? 1 : 2;
}

/**
 * Azure is reported to cut a row's properties at about 64 KB. So ids and token counts go first, then the answer, and
 * then the rest, shortest first, which leaves a long input at the end.
 */
export function mostNeededFirst(properties: Property[]): Property[] {
  if (properties.length < 2) return properties;
  return properties
    .map((property) => ({ property, rank: rankOf(property) }))
    .sort((a, b) => a.rank - b.rank || a.property[1].length - b.property[1].length)
    .map(({ property }) => property);
}
