import type { Attributes } from '../../model/attributes.ts';
import { contentKeysOf, type Mapping } from '../dialects/mapped.ts';
import { looksLikeMessages } from '../messages/shapes.ts';
import type { SpanNode } from '../trace.ts';

const MAX_VALUE_LENGTH = 256;
/** Eight times what an SDK allows a span by default. They are stored with each turn below the span. */
const MAX_PER_SPAN = 1024;
const CONTENT_KEY =
  /(^|[._])(messages?|prompts?|completions?|inputs?|outputs?|instructions|content|text|object|tools|definitions|documents|arguments|args|result|events)(\.|$)|^lk\.pii\.|^crew_tasks$|transcript$|llm_re|toolCalls|_data$|Inputs$|Outputs$|:(in|out)put$/;
const MAX_KNOWN_KEYS = 10_000;
const knownKeys = new Map<string, boolean>();

function isContentKey(key: string): boolean {
  let isContent = knownKeys.get(key);
  if (isContent === undefined) {
    if (knownKeys.size > MAX_KNOWN_KEYS) knownKeys.clear();
    knownKeys.set(key, (isContent = key === '__proto__' || CONTENT_KEY.test(key)));
  }
  return isContent;
}

function isShortScalar(value: unknown): boolean {
  return typeof value === 'string' ? value.length <= MAX_VALUE_LENGTH : typeof value !== 'object';
}

function isShort(value: unknown): boolean {
  return Array.isArray(value) ? value.length <= 16 && value.every(isShortScalar) : isShortScalar(value);
}

/** Adds a span's short attributes to `found`, without those that hold what was said. */
export function addFilterAttributes(found: Attributes, attributes: Attributes | undefined, mapping?: Mapping): void {
  const mapped = mapping && contentKeysOf(mapping);
  let room = MAX_PER_SPAN;
  for (const key in attributes) {
    const value = attributes[key]!;
    if (!isShort(value) || isContentKey(key) || looksLikeMessages(value)) continue;
    if (mapped?.some((name) => name === key || name.startsWith(`${key}.`))) continue;
    found[key] = value;
    if (--room === 0) break;
  }
}

/** What filters may see: short values of a span and its ancestors, where the nearest wins. */
export function filterAttributes(lineage: SpanNode[]): Attributes {
  const found: Attributes = {};
  for (let at = lineage.length - 1; at >= 0; at--) {
    const { content, attributes } = lineage[at]!;
    addFilterAttributes(found, content?.claim?.span.attributes ?? attributes, content?.claim?.mapping);
  }
  return found;
}
