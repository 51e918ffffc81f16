import { textMessage } from '../../model/turn.ts';
import { StatusCode } from '../../otlp/records.ts';
import { listIn, nonEmpty, objectIn } from '../messages/values.ts';
import { readMessages, type Dialect } from '../reading.ts';

/**
 * Logfire's wrappers for the OpenAI and Anthropic clients. A stream has two spans, and the second has all the content.
 */
export const logfire: Dialect = {
  markers: ['request_data'],

  kindOf({ attributes, name, statusCode }) {
    if (attributes.request_data === undefined || attributes['logfire.span_type'] === undefined) return undefined;
    const reply = attributes.response_data ?? attributes['gen_ai.output.messages'] ?? attributes['gen_ai.response.id'];
    const isStreamOpening =
      reply === undefined &&
      statusCode !== StatusCode.ERROR &&
      !name.startsWith('streaming') &&
      (attributes.events === undefined || !!objectIn(attributes.request_data).stream);
    return isStreamOpening || /^(Embedding|Image)/.test(name) ? 'detail' : 'model';
  },

  read({ attributes }, reading) {
    if (reading.kind === 'detail') return;
    const request = objectIn(attributes.request_data);
    const reply = objectIn(attributes.response_data);
    reading.model = nonEmpty(request.model);
    // Newer releases write the standard attributes, and leave only the model's name in the request.
    if (attributes['gen_ai.input.messages'] === undefined) {
      const events = listIn(attributes.events).map(objectIn);
      const replyAt = events.findLastIndex(({ role }) => role !== 'assistant') + 1;
      readMessages(
        reading,
        'input',
        'request_data',
        events.length > 0 ? events.slice(0, replyAt) : attributes.request_data,
      );
      readMessages(reading, 'output', 'events', events.slice(replyAt));
    }
    if (attributes['gen_ai.output.messages'] !== undefined) return;
    const streamed = nonEmpty(reply.combined_chunk_content);
    if (streamed) reading.output = [textMessage('assistant', streamed)];
    else if (reply.message) readMessages(reading, 'output', 'response_data', reply.message);
  },

  captureSwitch: () => "check that Logfire's scrubbing leaves request_data and response_data alone",
};
