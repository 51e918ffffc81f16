import { toMessage } from '../messages/messages.ts';
import { toToolDefinitions } from '../messages/tool-definitions.ts';
import { nonEmpty } from '../messages/values.ts';
import { readMessages, type Dialect } from '../reading.ts';
import { readTool } from './standard-attributes.ts';

/** The AI SDK's `ai.*` attributes. */
export const vercel: Dialect = {
  markers: ['ai.operationId'],

  kindOf({ attributes }) {
    const operation = attributes['ai.operationId'];
    if (typeof operation !== 'string') return undefined;
    if (operation === 'ai.toolCall') return 'tool';
    if (!/^ai\.(generate|stream)(Text|Object)/.test(operation)) return 'detail';
    return operation.includes('.do') ? 'model' : 'agent';
  },

  read({ attributes }, reading) {
    if (reading.kind === 'tool') {
      const field = (name: string): unknown => attributes[`ai.toolCall.${name}`];
      return readTool(
        reading,
        field('name'),
        field('id'),
        field('args') ?? field('input'),
        field('result') ?? field('output'),
      );
    }
    if (reading.kind === 'detail') return;
    const key = reading.kind === 'model' ? 'ai.prompt.messages' : 'ai.prompt';
    readMessages(reading, 'input', key, attributes[key]);
    const content = attributes['ai.response.text'] ?? attributes['ai.response.object'] ?? attributes['ai.result.text'];
    reading.finishReason = attributes['ai.response.finishReason'];
    // The outer span repeats the calls of earlier steps beside the last step's text.
    const isStep = reading.kind === 'model' || reading.finishReason === 'tool-calls';
    const toolCalls = isStep ? attributes['ai.response.toolCalls'] : undefined;
    if (content !== undefined || toolCalls) reading.output = [toMessage({ content, toolCalls }, 'assistant')];
    if (attributes['ai.prompt.tools']) reading.toolDefinitions = toToolDefinitions(attributes['ai.prompt.tools']);
    reading.responseId = nonEmpty(attributes['ai.response.id']);
    reading.model = nonEmpty(attributes['ai.response.model'] ?? attributes['ai.model.id']);
    reading.agentName = nonEmpty(attributes['ai.telemetry.functionId']);
    reading.conversationId = nonEmpty(attributes['ai.telemetry.metadata.sessionId']);
  },

  captureSwitch: () => 'leave recordInputs and recordOutputs on in the telemetry options',
};
