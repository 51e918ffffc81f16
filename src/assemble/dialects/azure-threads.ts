import { cutByLengthLimit, isCutJson } from '../damage.ts';
import { toMessage } from '../messages/messages.ts';
import { nonEmpty, objectIn } from '../messages/values.ts';
import type { Dialect, Kind } from '../reading.ts';
import { MESSAGE_ROLES } from './gen-ai-events.ts';

const KINDS = new Map<unknown, Kind>([
  ['create_message', 'model'],
  ['start_thread_run', 'model'],
  ['process_thread_run', 'model'],
  ['get_thread_run', 'detail'],
  ['submit_tool_outputs', 'detail'],
  ['list_messages', 'detail'],
]);

/** Azure's thread API: one span posts the question, another runs the agent, and a later listing shows the answer. */
export const azureThreads: Dialect = {
  markers: ['gen_ai'],

  kindOf: ({ attributes }) => KINDS.get(attributes['gen_ai.operation.name']),

  read({ attributes, events }, reading) {
    reading.runId = nonEmpty(attributes['gen_ai.thread.run.id']);
    reading.posts = events.flatMap((event) => {
      const role = MESSAGE_ROLES.get(event.name);
      if (!role || role === 'system') return [];
      const content = event.attributes['gen_ai.event.content'];
      if (isCutJson(content)) reading.damage ??= cutByLengthLimit(event.name, content.length);
      reading.conversationId ??= nonEmpty(event.attributes['gen_ai.thread.id']);
      return {
        runId: nonEmpty(event.attributes['gen_ai.thread.run.id']) ?? reading.runId,
        message: toMessage(objectIn(content), role),
      };
    });
    if (attributes['gen_ai.operation.name'] === 'create_message')
      reading.input = reading.posts.map(({ message }) => message);
  },

  captureSwitch: () =>
    "set AZURE_TRACING_GEN_AI_CONTENT_RECORDING_ENABLED=true, and list the thread's messages in the run's trace",
};
