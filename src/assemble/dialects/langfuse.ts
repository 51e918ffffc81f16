import { nonEmpty } from '../messages/values.ts';
import type { Dialect, Kind } from '../reading.ts';
import { readInputAndOutput } from './free-form.ts';

const KINDS = new Map<unknown, Kind>([
  ['generation', 'model'],
  ['agent', 'agent'],
  ['chain', 'chain'],
  ['span', 'chain'],
  ['tool', 'tool'],
  ['retriever', 'retrieval'],
]);

export const langfuse: Dialect = {
  markers: ['langfuse'],

  kindOf({ attributes }) {
    const type = attributes['langfuse.observation.type'];
    // LangChain.js reports a retriever as a plain span.
    if (type === 'span' && nonEmpty(attributes['langfuse.observation.output'])?.startsWith('[{"pageContent"'))
      return 'retrieval';
    return type === undefined ? undefined : (KINDS.get(type) ?? 'detail');
  },

  read(span, reading) {
    const { attributes } = span;
    const type = attributes['langfuse.observation.type'];
    readInputAndOutput(span, reading, 'langfuse.observation.input', 'langfuse.observation.output');
    reading.isSide = type === 'guardrail' || type === 'evaluator';
    reading.failed ||= attributes['langfuse.observation.level'] === 'ERROR';
    reading.model = nonEmpty(attributes['langfuse.observation.model.name']);
    reading.conversationId = nonEmpty(
      attributes['langfuse.session.id'] ??
        attributes['session.id'] ??
        attributes['langfuse.observation.metadata.thread_id'],
    );
  },

  captureSwitch: () => "leave input and output capture on, and check the span processor's mask function",
};
