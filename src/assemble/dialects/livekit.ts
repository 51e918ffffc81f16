import { textMessage } from '../../model/turn.ts';
import { toMessage } from '../messages/messages.ts';
import { listIn, nonEmpty, objectIn } from '../messages/values.ts';
import { readMessages, type Dialect, type Kind } from '../reading.ts';
import { readSystem, readTool } from './standard-attributes.ts';

// A session holds many turns, and the spans for speech and turn detection name models too, so all those are details.
const KINDS = new Map<string, Kind>([
  ['agent_turn', 'agent'],
  ['assistant_turn', 'agent'],
  ['realtime_assistant_turn', 'agent'],
  ['llm_node', 'model'],
  ['llm_request', 'model'],
  ['realtime_inference', 'model'],
  ['function_tool', 'tool'],
]);
const SPAN_NAMES = new Set([...KINDS.keys(), 'agent_session', 'user_turn', 'eou_detection', 'tts_node']);

export const liveKit: Dialect = {
  markers: ['lk'],

  kindOf({ attributes, name, scope }) {
    const isOwn =
      scope.name === 'livekit-agents' ||
      (SPAN_NAMES.has(name) && Object.keys(attributes).some((key) => key.startsWith('lk.')));
    if (!isOwn) return undefined;
    const isGenAi = (attributes['gen_ai.operation.name'] ?? attributes['gen_ai.request.model']) !== undefined;
    return KINDS.get(name) ?? (isGenAi || SPAN_NAMES.has(name) ? 'detail' : undefined);
  },

  read({ attributes }, reading) {
    const field = (name: string): unknown => attributes[`lk.pii.${name}`] ?? attributes[`lk.${name}`];
    if (reading.kind === 'detail') return;
    if (reading.kind === 'tool') {
      const [name, id, args, result] = ['name', 'id', 'arguments', 'output'].map((key) =>
        field(`function_tool.${key}`),
      );
      reading.failed ||= field('function_tool.is_error') === true;
      return readTool(reading, name, id, args, result);
    }
    readSystem(reading, 'lk.instructions', field('instructions'));
    const query = nonEmpty(field('user_input'));
    if (query) reading.input = [textMessage('user', query)];
    readMessages(reading, 'input', 'lk.chat_ctx', objectIn(field('chat_ctx')).items ?? field('chat_ctx'));
    const [content, toolCalls] = [nonEmpty(field('response.text')), listIn(field('response.function_calls'))];
    if (content || toolCalls.length > 0) reading.output = [toMessage({ content, toolCalls }, 'assistant')];
  },

  captureSwitch: () => 'export the lk.pii.* attributes, which a span processor or a Collector may be removing',
};
