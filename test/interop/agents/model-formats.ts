// The two OpenAI wire formats, as far as the scenarios use them.

/** A scripted reply, with its ids and tool names settled. */
export interface Sent {
  /** Absent in the threads API, which has no responses. */
  id?: string;
  text?: string;
  alternatives?: string[];
  reasoning?: string;
  found?: string[];
  calls: { id: string; name: string; arguments: Record<string, string> }[];
}

export interface Format {
  read(body: any): { system: string[]; user: string[]; results: [id: string, text: string][]; tools: string[] };
  whole(sent: Sent, body: any): object;
  /** Server-sent events, as text. */
  stream(sent: Sent, body: any): string[];
}

const CREATED = 1_790_000_000;
export const words = (text = '') => text.match(/\s*\S+/g) ?? [];
export const textOf = (content: any): string =>
  Array.isArray(content) ? content.flatMap((part) => part.text ?? []).join('\n') : content;
const textsOf = (messages: any[], ...roles: string[]) =>
  messages.filter(({ role }) => roles.includes(role)).map(({ content }) => textOf(content));

const chatUsage = { prompt_tokens: 40, completion_tokens: 12, total_tokens: 52 };
const chatCalls = ({ calls }: Sent) =>
  calls.map(({ id, name, arguments: args }) => ({
    id,
    type: 'function',
    function: { name, arguments: JSON.stringify(args) },
  }));
const finishReason = ({ calls }: Sent) => (calls.length > 0 ? 'tool_calls' : 'stop');

export const CHAT: Format = {
  read: ({ messages, tools = [] }) => ({
    system: textsOf(messages, 'system', 'developer'),
    user: textsOf(messages, 'user'),
    results: messages
      .filter(({ role }: any) => role === 'tool')
      .map((message: any) => [message.tool_call_id, textOf(message.content)]),
    tools: tools.map((tool: any) => tool.function.name),
  }),
  whole: (sent, { model }) => ({
    id: sent.id,
    object: 'chat.completion',
    created: CREATED,
    model,
    choices: [sent.text ?? null, ...(sent.alternatives ?? [])].map((content, index) => ({
      index,
      finish_reason: finishReason(sent),
      message: {
        role: 'assistant',
        content,
        reasoning_content: sent.reasoning,
        tool_calls: sent.calls.length > 0 ? chatCalls(sent) : undefined,
      },
    })),
    usage: chatUsage,
  }),
  stream(sent, { model, stream_options }) {
    const deltas = [
      { role: 'assistant', content: '' },
      ...words(sent.text).map((content) => ({ content })),
      ...chatCalls(sent).flatMap((call, index) => [
        { tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: '' } }] },
        ...words(call.function.arguments).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
    ];
    const chunks = [
      ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
      { choices: [{ index: 0, delta: {}, finish_reason: finishReason(sent) }] },
      ...(stream_options?.include_usage ? [{ choices: [], usage: chatUsage }] : []),
    ];
    const head = { id: sent.id, object: 'chat.completion.chunk', created: CREATED, model };
    return [...chunks.map((chunk) => JSON.stringify({ ...head, ...chunk })), '[DONE]'].map(
      (data) => `data: ${data}\n\n`,
    );
  },
};

function outputItems({ id, text, reasoning, found, calls }: Sent): any[] {
  const results = found?.map((passage, index) => ({
    file_id: `file-${index}`,
    filename: 'notes.md',
    score: 0.9,
    text: passage,
  }));
  const content = [{ type: 'output_text', text, annotations: [] }];
  return [
    reasoning && { type: 'reasoning', id: `rs_${id}`, summary: [{ type: 'summary_text', text: reasoning }] },
    results && { type: 'file_search_call', id: `fs_${id}`, status: 'completed', queries: ['footbridge'], results },
    text && { type: 'message', id: `msg_${id}`, role: 'assistant', status: 'completed', content },
    ...calls.map((call) => ({
      type: 'function_call',
      id: `fc_${call.id}`,
      call_id: call.id,
      name: call.name,
      arguments: JSON.stringify(call.arguments),
      status: 'completed',
    })),
  ].filter(Boolean);
}

function itemEvents(item: any): object[] {
  if (item.type === 'function_call') {
    return [
      { type: 'response.output_item.added', item: { ...item, arguments: '', status: 'in_progress' } },
      ...words(item.arguments).map((delta) => ({ type: 'response.function_call_arguments.delta', delta })),
      { type: 'response.function_call_arguments.done', name: item.name, arguments: item.arguments },
    ];
  }
  const [part] = item.content;
  return [
    { type: 'response.output_item.added', item: { ...item, content: [], status: 'in_progress' } },
    { type: 'response.content_part.added', content_index: 0, part: { ...part, text: '' } },
    ...words(part.text).map((delta) => ({ type: 'response.output_text.delta', content_index: 0, delta, logprobs: [] })),
    { type: 'response.output_text.done', content_index: 0, text: part.text, logprobs: [] },
    { type: 'response.content_part.done', content_index: 0, part },
  ];
}

export const RESPONSES: Format = {
  read({ instructions, input, tools = [] }) {
    const items = typeof input === 'string' ? [{ role: 'user', content: input }] : input;
    return {
      system: [...(instructions ? [instructions] : []), ...textsOf(items, 'system', 'developer')],
      user: textsOf(items, 'user'),
      results: items
        .filter(({ type }: any) => type === 'function_call_output')
        .map((item: any) => [item.call_id, textOf(item.output)]),
      tools: tools.flatMap((tool: any) => tool.name ?? []),
    };
  },
  whole: (sent, { model, instructions = null, tools = [], conversation, previous_response_id = null }) => ({
    id: sent.id,
    object: 'response',
    created_at: CREATED,
    status: 'completed',
    error: null,
    incomplete_details: null,
    model,
    instructions,
    tools,
    tool_choice: 'auto',
    parallel_tool_calls: true,
    previous_response_id,
    conversation: conversation && { id: conversation },
    output: outputItems(sent),
    usage: {
      input_tokens: 40,
      input_tokens_details: { cached_tokens: 0, cache_write_tokens: 0 },
      output_tokens: 12,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: 52,
    },
  }),
  stream(sent, body) {
    const response = RESPONSES.whole(sent, body);
    const events: any[] = [
      { type: 'response.created', response: { ...response, status: 'in_progress', output: [], usage: null } },
      ...outputItems(sent).flatMap((item, output_index) => [
        ...itemEvents(item).map((event) => ({ item_id: item.id, output_index, ...event })),
        { type: 'response.output_item.done', output_index, item },
      ]),
      { type: 'response.completed', response },
    ];
    return events.map(
      (event, index) => `event: ${event.type}\ndata: ${JSON.stringify({ ...event, sequence_number: index })}\n\n`,
    );
  },
};
