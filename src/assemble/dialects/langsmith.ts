import { nonEmpty } from '../messages/values.ts';
import type { Dialect, Kind } from '../reading.ts';
import { readInputAndOutput } from './free-form.ts';

const KINDS = new Map<unknown, Kind>([
  ['llm', 'model'],
  ['chain', 'chain'],
  ['tool', 'tool'],
  ['retriever', 'retrieval'],
]);

/** LangSmith gives every run a `gen_ai.prompt` and a `gen_ai.completion`, model call or not. */
export const langSmith: Dialect = {
  markers: ['langsmith'],

  kindOf({ attributes }) {
    const kind = nonEmpty(attributes['langsmith.span.kind']);
    return kind === undefined ? undefined : (KINDS.get(kind.toLowerCase()) ?? 'detail');
  },

  read(span, reading) {
    const { attributes } = span;
    readInputAndOutput(span, reading, 'gen_ai.prompt', 'gen_ai.completion');
    reading.agentName = nonEmpty(attributes['langsmith.metadata.lc_agent_name']);
    reading.conversationId = nonEmpty(
      attributes['langsmith.metadata.thread_id'] ?? attributes['langsmith.metadata.session_id'],
    );
  },

  captureSwitch: () => 'unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS',
};
