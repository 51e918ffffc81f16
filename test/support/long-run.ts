import { randomBytes } from 'node:crypto';
import { encodeLogs, encodeSpans, newSpanId, newTraceId } from './otlp.ts';

/** The ways in which instrumentations repeat a history: as one JSON list, within a JSON body, or message by message. */
export const RUN_FORMATS = ['attribute', 'body', 'indexed', 'logs'] as const;

interface Run {
  format: (typeof RUN_FORMATS)[number];
  calls: number;
  /** The size of the last call's history. */
  historyBytes: number;
  traceId?: string;
}

function flattened(prefix: string, value: unknown, into: Record<string, unknown> = {}) {
  if (typeof value !== 'object' || value === null) into[prefix] = value;
  else for (const [key, item] of Object.entries(value)) flattened(`${prefix}.${key}`, item, into);
  return into;
}

function attributesOf(format: Run['format'], history: object[], reply: object) {
  const [input, output] = [history, [reply]].map((messages) => (format === 'logs' ? '' : JSON.stringify(messages)));
  if (format === 'attribute')
    return { 'gen_ai.operation.name': 'chat', 'gen_ai.input.messages': input, 'gen_ai.output.messages': output };
  if (format === 'logs') return { 'gen_ai.operation.name': 'chat' };
  const body = `{"model":"m","messages":${input}}`;
  if (format === 'body')
    return {
      'langfuse.observation.type': 'generation',
      'langfuse.observation.input': body,
      'langfuse.observation.output': output,
    };
  const listed = (messages: object[]) => messages.map((message) => ({ message }));
  return {
    'openinference.span.kind': 'LLM',
    ...flattened('llm.input_messages', listed(history)),
    ...flattened('llm.output_messages', listed([reply])),
  };
}

/** The requests of an agent that reads a file in each step, and sends its whole history with every call. */
export function* longRun({ format, calls, historyBytes, traceId = newTraceId() }: Run) {
  const parentSpanId = newSpanId();
  const began = Date.now();
  const history: any[] = [
    { role: 'system', content: 'You mend builds.' },
    { role: 'user', content: 'Find why the build fails.' },
  ];
  for (let at = 0; at < calls; at++) {
    const [id, args, spanId, start] = [`call_${at}`, `{"path":"src/${at}.ts"}`, newSpanId(), began + at * 10];
    const isLast = at === calls - 1;
    const reply = isLast
      ? { role: 'assistant', content: 'A path is misspelt.' }
      : { role: 'assistant', tool_calls: [{ id, type: 'function', function: { name: 'read', arguments: args } }] };
    const words = randomBytes(historyBytes / calls / 2.25)
      .toString('hex')
      .replaceAll(/.{8}/g, '$& ');
    const result = `File ${at}: ${words}`;
    if (format === 'logs') {
      const events = [
        ...history.map((body) => [`gen_ai.${body.role}.message`, body]),
        ['gen_ai.choice', { index: 0, message: reply }],
      ];
      const records = events.map(([name, body]) => ({
        traceId,
        spanId,
        time: start,
        body,
        attributes: { 'event.name': name },
      }));
      yield { signal: 'logs' as const, bytes: encodeLogs(records) };
    }
    const tool = { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': 'read', 'gen_ai.tool.call.id': id };
    const spans = [
      { traceId, spanId, parentSpanId, start, end: start + 4, attributes: attributesOf(format, history, reply) },
      isLast
        ? {
            traceId,
            spanId: parentSpanId,
            start: began,
            end: start + 9,
            attributes: { 'gen_ai.operation.name': 'invoke_agent' },
          }
        : {
            traceId,
            parentSpanId,
            start: start + 5,
            end: start + 9,
            attributes: { ...tool, 'gen_ai.tool.call.result': result },
          },
    ];
    yield { signal: 'traces' as const, bytes: encodeSpans(spans) };
    history.push(reply, { role: 'tool', tool_call_id: id, content: result });
  }
}
