import { readFreeForm, type Dialect } from '../reading.ts';
import { genAi } from './gen-ai.ts';

/** OpenLIT keeps to the standard attributes, with some gaps. */
export const openLit: Dialect = {
  markers: ['openlit'],

  kindOf(span) {
    if (!span.scope.name.includes('openlit')) return undefined;
    // A call that failed may have no attributes at all.
    return genAi.kindOf(span) ?? (span.name.startsWith('chat ') ? 'model' : undefined);
  },

  read({ attributes, scope }, reading) {
    if (reading.kind === 'agent') {
      readFreeForm(reading, 'input', 'gen_ai.workflow.input', attributes['gen_ai.workflow.input']);
      readFreeForm(reading, 'output', 'gen_ai.workflow.output', attributes['gen_ai.workflow.output']);
    } else if (attributes['openai.api.type'] === 'responses') {
      // Only the JavaScript library shows whether any tools were offered.
      reading.hidesToolCalls = !scope.name.startsWith('@') || attributes['gen_ai.tool.definitions'] !== undefined;
    }
  },

  captureSwitch: () => 'leave captureMessageContent on in the OpenLIT options',
};
