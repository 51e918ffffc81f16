import type { Span } from '../../otlp/records.ts';
import { asText, isProseLike } from '../messages/values.ts';

/**
 * Attributes that are not worth reporting as unread: a dialect reads them, or their text is not a question or answer.
 */
const KNOWN =
  /^(db|url|code|net|server|thread|process|logfire|otel|gen_ai\.(prompt|completion)\.\d+)\.|descri|definition|schema|tool|function|param|metadata|exception|error|stack|agents?$|instructions|system|template|name$|(in|out)put[._]messages|finish|model|config|options|metrics|header/i;
const MAX_KEYS = 6;

/** The attributes of a span and its events that hold text, apart from those that only repeat one of `found`. */
export function keysWithText(span: Pick<Span, 'attributes'> & Partial<Span>, found: string[] = []): string[] {
  const keys = new Set<string>();
  for (const attributes of [span.attributes, ...(span.events ?? []).map((event) => event.attributes)]) {
    for (const key in attributes) {
      const value = attributes[key];
      if (keys.size === MAX_KEYS || !value || typeof value === 'number' || KNOWN.test(key)) continue;
      const text = asText(value);
      if (isProseLike(text) && !found.some((each) => text.includes(each.slice(0, 40)))) keys.add(key);
    }
  }
  return [...keys];
}

/** Advice to append to a skip's message, which names the attributes that hold unread text. */
export function adviceOnUnread(keys: string[]): string {
  const named = keys.slice(0, MAX_KEYS).map((key) => key.slice(0, 80));
  return `There is text in ${named.join(', ')}. To have it read, name the attributes in assembly.mappings.`;
}
