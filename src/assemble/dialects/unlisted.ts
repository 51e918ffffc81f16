import type { Attributes } from '../../model/attributes.ts';
import type { Span } from '../../otlp/records.ts';
import { toExchange } from '../messages/messages.ts';
import { hasContent } from '../messages/parts.ts';
import { holdsMessages, isMessageAttribute } from '../messages/shapes.ts';
import { toToolDefinitions } from '../messages/tool-definitions.ts';
import { printedValue, unquoted } from '../messages/values.ts';
import { readFreeForm, takeExchange, type Dialect, type Reading, type Side } from '../reading.ts';
import { STANDARD_SWITCH } from './gen-ai.ts';

// Content in places that no dialect lists. Messages are known by their shape, under any key. Plain text is taken only
// from the few keys that can mean nothing else, since a wrong text is worse than no score.

const PLAIN_KEYS: Record<Side, string[]> = {
  input: `input.value input gen_ai.input gen_ai.input.text langfuse.observation.input langfuse.trace.input
    lmnr.span.input braintrust.input_json`.split(/\s+/),
  output: `output.value output gen_ai.output gen_ai.output.text langfuse.observation.output langfuse.trace.output
    lmnr.span.output braintrust.output_json gen_ai.response.text`.split(/\s+/),
};
const OUTPUT_KEY = /output|completion|response|answer|reply|result|choice/i;
const INPUT_KEY = /input|prompt|request/i;

function readShaped(reading: Reading, key: string, value: unknown): void {
  const parsed = printedValue(value);
  if (OUTPUT_KEY.test(key)) return takeExchange(reading, 'output', toExchange(parsed, 'assistant'));
  const exchange = toExchange(parsed, 'user');
  const { messages } = exchange;
  // If the key says neither input nor output, the messages are a transcript that ends with the reply.
  const replyAt = INPUT_KEY.test(key)
    ? messages.length
    : messages.findLastIndex(({ role }) => role !== 'assistant') + 1;
  takeExchange(reading, 'input', { ...exchange, messages: messages.slice(0, replyAt) });
  takeExchange(reading, 'output', { messages: messages.slice(replyAt) });
  if (!reading.output && messages.length === 0) takeExchange(reading, 'output', toExchange(parsed, 'assistant'));
}

/** Fills in a missing input or output from a span's attributes, an event's, or the fields of a log's body. */
export function readUnlisted(attributes: Attributes, reading: Reading): void {
  for (const side of ['input', 'output'] as const) {
    for (const key of PLAIN_KEYS[side]) if (!reading[side]) readFreeForm(reading, side, key, unquoted(attributes[key]));
  }
  for (const key in attributes) {
    if (hasContent(reading.input) && hasContent(reading.output)) break;
    if (isMessageAttribute(key, attributes[key])) readShaped(reading, key, attributes[key]);
  }
  if (reading.kind === 'model' && attributes.tools) reading.toolDefinitions ??= toToolDefinitions(attributes.tools);
}

/** An app's or gateway's own span, which has an input and an output but belongs to no dialect. */
export const unlisted: Dialect = {
  markers: [],

  kindOf({ attributes, events }: Span) {
    const hasBothSides =
      (attributes['input.value'] !== undefined && attributes['output.value'] !== undefined) ||
      (attributes['langfuse.trace.output'] ?? attributes['langfuse.observation.output']) !== undefined;
    return hasBothSides || holdsMessages(attributes) || events.some((event) => holdsMessages(event.attributes))
      ? 'chain'
      : undefined;
  },

  read() {},
  captureSwitch: () => STANDARD_SWITCH,
};
