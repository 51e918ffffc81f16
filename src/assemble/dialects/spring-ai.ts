import { toDocuments } from '../messages/documents.ts';
import { nonEmpty } from '../messages/values.ts';
import type { Dialect, Kind } from '../reading.ts';
import { readTool } from './standard-attributes.ts';

const KINDS = new Map<unknown, Kind>([
  ['chat_client', 'agent'],
  ['tool_call', 'tool'],
  ['vector_store', 'retrieval'],
]);

/** The spans that Spring AI puts around its model spans, which are standard. */
export const springAi: Dialect = {
  markers: ['gen_ai'],

  kindOf({ attributes }) {
    const kind = attributes['spring.ai.kind'];
    return kind === undefined ? undefined : (KINDS.get(kind) ?? 'detail');
  },

  read({ attributes }, reading) {
    const field = (name: string): unknown => attributes[`spring.ai.${name}`];
    reading.conversationId = nonEmpty(field('chat.client.conversation.id'));
    if (reading.kind === 'retrieval') reading.documents = toDocuments(attributes['db.vector.query.response.documents']);
    if (reading.kind !== 'tool') return;
    readTool(
      reading,
      field('tool.definition.name'),
      field('tool.call.id'),
      field('tool.call.arguments'),
      field('tool.call.result'),
    );
  },

  captureSwitch: () => 'add an ObservationFilter that sets gen_ai.input.messages and gen_ai.output.messages',
};
