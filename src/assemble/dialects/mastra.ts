import type { Message, Part } from '../../model/turn.ts';
import { toMessage } from '../messages/messages.ts';
import { objectIn } from '../messages/values.ts';
import { readFreeForm, readMessages, type Dialect, type Kind } from '../reading.ts';

// A step stands for the model call, because only it has the output. The `chat` spans below it are its attempts.
const KINDS = new Map<unknown, Kind>([
  ['agent_run', 'agent'],
  ['workflow_run', 'chain'],
  ['model_step', 'model'],
  ['model_inference', 'model'],
  ['tool_call', 'tool'],
  ['mcp_tool_call', 'tool'],
]);

const PLACEHOLDERS = /\[(?:file|image|reasoning|tool(?:-result)?: [^\]]{1,200})\]/g;

function withoutPlaceholders({ role, parts }: Message): Message {
  const clean = (part: Part): Part[] => {
    if (part.type === 'text') return [{ type: 'text', text: part.text.replaceAll(PLACEHOLDERS, '') }];
    const isPlaceholder = part.type === 'tool_result' && typeof part.result === 'string';
    return isPlaceholder && (part.result as string).startsWith('[tool-result: ') ? [] : [part];
  };
  return { role, parts: parts.flatMap(clean) };
}

export const mastra: Dialect = {
  markers: ['mastra'],

  kindOf({ attributes }) {
    const type = attributes['mastra.span.type'];
    if (type === undefined) return undefined;
    // Older releases put the messages on the generation itself.
    if (type === 'model_generation' && attributes['gen_ai.input.messages'] !== undefined) return 'model';
    return KINDS.get(type) ?? 'detail';
  },

  read({ attributes }, reading) {
    if (reading.kind === 'tool' || reading.kind === 'detail') return;
    const prefix = `mastra.${attributes['mastra.span.type'] as string}`;
    readFreeForm(reading, 'input', `${prefix}.input`, attributes[`${prefix}.input`]);
    readMessages(reading, 'input', 'gen_ai.input.messages', attributes['gen_ai.input.messages']);
    reading.input &&= reading.input.map(withoutPlaceholders);
    const output = attributes[`${prefix}.output`];
    const { text, object, toolCalls } = objectIn(output);
    if (text === undefined && object === undefined) readFreeForm(reading, 'output', `${prefix}.output`, output);
    else reading.output = [toMessage({ content: text || (object ?? text), toolCalls }, 'assistant')];
  },

  captureSwitch: () => 'leave hideInput and hideOutput off in tracingOptions',
};
