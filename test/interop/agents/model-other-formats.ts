// The wire formats of Anthropic, Gemini and Bedrock's Converse, as far as the scenarios use them.
import { type Format, type Sent, textOf, words } from './model-formats.ts';

const blocksOf = (content: any): any[] => (typeof content === 'string' ? [{ text: content }] : (content ?? []));
const userTexts = (messages: any[], key: string) =>
  messages.flatMap((message) => (message.role === 'user' && textOf(message[key])) || []);

const anthropicBlocks = ({ text, calls }: Sent): any[] => [
  ...(text ? [{ type: 'text', text }] : []),
  ...calls.map(({ id, name, arguments: input }) => ({ type: 'tool_use', id, name, input })),
];
const stopReason = ({ calls }: Sent) => (calls.length > 0 ? 'tool_use' : 'end_turn');

export const ANTHROPIC: Format = {
  read: ({ system, messages, tools = [] }) => ({
    system: system ? [textOf(system)] : [],
    user: userTexts(messages, 'content'),
    results: messages
      .flatMap(({ content }: any) => blocksOf(content))
      .filter(({ type }: any) => type === 'tool_result')
      .map((block: any) => [block.tool_use_id, textOf(block.content)]),
    tools: tools.map(({ name }: any) => name),
  }),
  whole: (sent, { model }) => ({
    id: sent.id,
    type: 'message',
    role: 'assistant',
    model,
    content: anthropicBlocks(sent),
    stop_reason: stopReason(sent),
    stop_sequence: null,
    usage: { input_tokens: 40, output_tokens: 12 },
  }),
  stream: (sent, body) =>
    [
      { type: 'message_start', message: { ...ANTHROPIC.whole(sent, body), content: [], stop_reason: null } },
      ...anthropicBlocks(sent).flatMap((block, index) => [
        {
          type: 'content_block_start',
          index,
          content_block: { ...block, ...(block.text ? { text: '' } : { input: {} }) },
        },
        ...(block.text
          ? words(block.text).map((text) => ({ type: 'text_delta', text }))
          : [{ type: 'input_json_delta', partial_json: JSON.stringify(block.input) }]
        ).map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ]),
      { type: 'message_delta', delta: { stop_reason: stopReason(sent) }, usage: { output_tokens: 12 } },
      { type: 'message_stop' },
    ].map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`),
};

const geminiReply = (id: string | undefined, parts: object[], isLast = true) => ({
  responseId: id,
  modelVersion: 'gemini-2.5-flash',
  candidates: [{ index: 0, content: { role: 'model', parts }, finishReason: isLast ? 'STOP' : undefined }],
  usageMetadata: { promptTokenCount: 40, candidatesTokenCount: 12, totalTokenCount: 52 },
});
const geminiCalls = ({ calls }: Sent) => calls.map(({ name, arguments: args }) => ({ functionCall: { name, args } }));

/** Its calls have no ids. */
export const GEMINI: Format = {
  read: ({ systemInstruction, contents, tools = [] }) => ({
    system: systemInstruction ? [textOf(systemInstruction.parts)] : [],
    user: userTexts(contents, 'parts'),
    results: contents
      .flatMap(({ parts }: any) => parts)
      .flatMap(({ functionResponse: part }: any) => (part ? [['', JSON.stringify(part.response)]] : [])),
    tools: tools.flatMap((tool: any) => tool.functionDeclarations.map(({ name }: any) => name)),
  }),
  whole: (sent) => geminiReply(sent.id, [...(sent.text ? [{ text: sent.text }] : []), ...geminiCalls(sent)]),
  stream: (sent) =>
    [...words(sent.text).map((text) => [{ text }]), ...(sent.calls.length > 0 ? [geminiCalls(sent)] : [])].map(
      (parts, at, all) => `data: ${JSON.stringify(geminiReply(sent.id, parts, at === all.length - 1))}\r\n\r\n`,
    ),
};

export const BEDROCK: Format = {
  read: ({ system, messages, toolConfig }) => ({
    system: system ? [textOf(system)] : [],
    user: userTexts(messages, 'content'),
    results: messages
      .flatMap(({ content }: any) => content)
      .flatMap(({ toolResult: block }: any) =>
        block ? [[block.toolUseId, JSON.stringify(block.content[0].json)]] : [],
      ),
    tools: toolConfig?.tools.map(({ toolSpec }: any) => toolSpec.name) ?? [],
  }),
  whole: (sent) => ({
    output: {
      message: {
        role: 'assistant',
        content: anthropicBlocks(sent).map(({ text, id, name, input }) =>
          text ? { text } : { toolUse: { toolUseId: id, name, input } },
        ),
      },
    },
    stopReason: stopReason(sent),
    usage: { inputTokens: 40, outputTokens: 12, totalTokens: 52 },
    metrics: { latencyMs: 5 },
  }),
  stream() {
    throw new Error('Converse streams are not scripted');
  },
};
