import { nonEmpty } from '../messages/values.ts';
import type { Dialect, Kind } from '../reading.ts';
import { readInputAndOutput } from './free-form.ts';

const KINDS = new Map<unknown, Kind>([
  ['model', 'model'],
  ['agent', 'agent'],
  ['flow', 'chain'],
  ['tool', 'tool'],
  ['tool.v2', 'tool'],
  ['retriever', 'retrieval'],
]);

export const genkit: Dialect = {
  markers: ['genkit'],

  kindOf({ attributes }) {
    if (attributes['genkit:type'] === undefined) return undefined;
    return KINDS.get(attributes['genkit:metadata:subtype'] ?? attributes['genkit:type']) ?? 'detail';
  },

  read(span, reading) {
    const { attributes } = span;
    const name = nonEmpty(attributes['genkit:name']);
    readInputAndOutput(span, reading, 'genkit:input', 'genkit:output', name);
    if (reading.kind === 'model') reading.model = name;
    if (reading.kind === 'chain') reading.agentName = name;
    reading.conversationId = nonEmpty(attributes['genkit:sessionId']);
    reading.failed ||= attributes['genkit:state'] === 'error';
  },

  captureSwitch: () => "export Genkit's spans with genkit:input and genkit:output left in",
};
