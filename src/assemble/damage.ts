import type { Skip } from '../model/result.ts';
import type { Span } from '../otlp/records.ts';

export function cutByLengthLimit(key: string, length: number): Skip {
  return {
    reason: 'content_truncated',
    detail: `${key} was cut off at ${length} characters. Raise or unset the app's OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT (or OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT).`,
  };
}

export function cutByCountLimit(span: Span): Skip {
  return {
    reason: 'content_truncated',
    detail: `The SDK dropped ${span.droppedAttributes} attributes of a span that has one for each message. Raise the app's OTEL_ATTRIBUTE_COUNT_LIMIT (or OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT).`,
  };
}

const JSON_OPENING = /^\s*(\[\s*)*\{\s*"/;

/** Whether text that did not parse is the start of a JSON value: it ends inside a string or a bracket. */
export function isCutJson(text: unknown): text is string {
  if (typeof text !== 'string' || !JSON_OPENING.test(text)) return false;
  let depth = 0;
  let inString = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (inString) at += character === '\\' ? 1 : 0;
    else if (character === '{' || character === '[') depth++;
    else if (character === '}' || character === ']') depth--;
  }
  return inString || depth > 0;
}
