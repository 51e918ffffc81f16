import { textMessage } from '../../model/turn.ts';
import { asText, listIn, nonEmpty, objectIn } from '../messages/values.ts';
import { readMessages, type Dialect } from '../reading.ts';
import { genAi } from './gen-ai.ts';
import { readTool } from './standard-attributes.ts';

/** Pydantic AI's run and tool spans. Its model spans are standard, but for format 1, which lists them under `events`. */
export const pydanticAi: Dialect = {
  markers: ['gen_ai'],

  kindOf({ attributes, scope }) {
    if (scope.name !== 'pydantic-ai') return undefined;
    if (attributes['gen_ai.tool.name'] !== undefined) return 'tool';
    if (attributes.agent_name !== undefined) return 'agent';
    return attributes.events === undefined ? undefined : 'model';
  },

  read({ attributes }, reading) {
    if (reading.kind === 'tool') {
      return readTool(reading, undefined, undefined, attributes.tool_arguments, attributes.tool_response);
    }
    if (reading.kind === 'model') {
      const events = listIn(attributes.events).map(objectIn);
      const choice = events.find(({ message }) => message !== undefined);
      readMessages(
        reading,
        'input',
        'events',
        events.length > 0 ? events.filter(({ role }) => role) : attributes.events,
      );
      return readMessages(reading, 'output', 'events', choice);
    }
    reading.agentName = nonEmpty(attributes.agent_name);
    const key = attributes.all_messages_events === undefined ? 'pydantic_ai.all_messages' : 'all_messages_events';
    readMessages(reading, 'input', key, attributes[key]);
    // The list holds the whole run, including retry prompts in the user role. Cut it after the user's real question.
    const firstStep = reading.input?.findIndex(
      (_, at) => at > Number(attributes['pydantic_ai.new_message_index'] ?? Infinity),
    );
    if (firstStep !== undefined && firstStep > 0 && reading.input![firstStep - 1]!.role === 'user')
      reading.input!.length = firstStep;
    if (attributes.final_result != null) reading.output = [textMessage('assistant', asText(attributes.final_result))];
  },

  captureSwitch: genAi.captureSwitch,
};
