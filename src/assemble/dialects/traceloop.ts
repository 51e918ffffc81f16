import type { Span } from '../../otlp/records.ts';
import { textOf, toolValue } from '../messages/parts.ts';
import { listIn, nonEmpty, objectIn } from '../messages/values.ts';
import { readMessages, type Dialect, type Kind, type Reading } from '../reading.ts';
import { readInputAndOutput } from './free-form.ts';

const KINDS = new Map<unknown, Kind>([
  ['workflow', 'chain'],
  ['task', 'chain'],
  ['agent', 'agent'],
  ['tool', 'tool'],
]);

const TASK_KINDS = new Map<unknown, Kind>([
  ['invoke_agent', 'agent'],
  ['execute_tool', 'tool'],
  ['vector_db_retrieve', 'retrieval'],
]);

/** This instrumentation keeps only the last chunk of a streamed Gemini answer, and does not mark streamed calls. */
const LAST_CHUNK_ONLY = 'opentelemetry.instrumentation.google_generativeai';

const MID_SENTENCE = /^(?:[\s,.;:!?)，。、]|\p{Ll}.*[.!?]\s*$)/su;
const SLACK_TOKENS = 8;

/** A high estimate: a token for each digit, sign and character outside ASCII, and for every four letters of a word. */
function mostTokensIn(text: string): number {
  const letters = text.match(/[a-z]+ ?/gi) ?? [];
  return (
    letters.reduce((tokens, word) => tokens - word.length + Math.ceil(word.length / 4), text.length) + SLACK_TOKENS
  );
}

function checkForLastChunk({ attributes }: Span, reading: Reading): void {
  readMessages(reading, 'output', 'gen_ai.output.messages', attributes['gen_ai.output.messages']);
  const parts = reading.output?.[0]?.parts ?? [];
  const text = parts.every(({ type }) => type === 'text') ? textOf(parts) : '';
  // The reported token count covers the whole answer, so a text that is far shorter is only its last chunk.
  const tokens = Number(attributes['gen_ai.usage.output_tokens']);
  const isTooShort = text.length < 8 * tokens && tokens > Math.min(Buffer.byteLength(text), mostTokensIn(text));
  if (text === '' || !(isTooShort || MID_SENTENCE.test(text))) return;
  reading.damage = {
    reason: 'content_truncated',
    detail:
      "The instrumentation exported only the last chunk of a streamed answer. OpenTelemetry's and OpenInference's export all of it.",
  };
}

/** The spans of Traceloop's decorators and framework instrumentations. Its model spans are standard. */
export const traceloop: Dialect = {
  markers: ['traceloop'],

  kindOf({ attributes, scope }) {
    if (scope.name === LAST_CHUNK_ONLY && attributes['gen_ai.operation.name'] === 'generate_content') return 'model';
    const kind = KINDS.get(attributes['traceloop.span.kind']);
    return kind === 'chain' ? (TASK_KINDS.get(attributes['gen_ai.operation.name']) ?? kind) : kind;
  },

  read(span, reading) {
    if (reading.kind === 'model') return checkForLastChunk(span, reading);
    const name = span.attributes['traceloop.entity.name'];
    readInputAndOutput(span, reading, 'traceloop.entity.input', 'traceloop.entity.output', name);
    if (reading.tool) {
      // For LangChain.js the span is named after the tool's class, and only its message has the tool's own name.
      const message = objectIn(objectIn(span.attributes['traceloop.entity.output']).kwargs);
      reading.tool.name = nonEmpty(message.name) ?? reading.tool.name;
      reading.tool.id ??= nonEmpty(message.tool_call_id) ?? null;
      const args = listIn(objectIn(reading.tool.arguments).args);
      if (message.tool_call_id && args.length === 1) reading.tool.arguments = toolValue(args[0]);
    }
    reading.conversationId = nonEmpty(
      span.attributes['traceloop.association.properties.session_id'] ??
        span.attributes['traceloop.association.properties.thread_id'],
    );
  },

  captureSwitch: () => 'set TRACELOOP_TRACE_CONTENT=true',
};
