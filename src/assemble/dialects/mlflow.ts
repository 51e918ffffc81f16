import { toToolDefinitions } from '../messages/tool-definitions.ts';
import { nonEmpty, objectIn, unquoted } from '../messages/values.ts';
import type { Dialect, Kind } from '../reading.ts';
import { readInputAndOutput } from './free-form.ts';

const KINDS = new Map<unknown, Kind>([
  ['CHAT_MODEL', 'model'],
  ['LLM', 'model'],
  ['AGENT', 'agent'],
  ['CHAIN', 'chain'],
  ['WORKFLOW', 'chain'],
  ['UNKNOWN', 'chain'],
  ['TOOL', 'tool'],
  ['RETRIEVER', 'retrieval'],
]);

/** MLflow writes every attribute as JSON, strings too. */
export const mlflow: Dialect = {
  markers: ['mlflow'],

  kindOf({ attributes }) {
    const type = attributes['mlflow.spanType'];
    return type === undefined ? undefined : (KINDS.get(unquoted(type)) ?? 'detail');
  },

  read(span, reading) {
    const { attributes } = span;
    readInputAndOutput(span, reading, 'mlflow.spanInputs', 'mlflow.spanOutputs');
    reading.isSide = unquoted(attributes['mlflow.spanType']) === 'GUARDRAIL';
    reading.model = nonEmpty(unquoted(attributes['mlflow.llm.model']));
    const metadata = objectIn(attributes.metadata);
    reading.agentName ??= nonEmpty(metadata.lc_agent_name);
    reading.conversationId = nonEmpty(unquoted(attributes['session.id']) ?? metadata.thread_id);
    if (attributes['mlflow.chat.tools']) reading.toolDefinitions = toToolDefinitions(attributes['mlflow.chat.tools']);
  },

  captureSwitch: () => 'remove any span processor that clears inputs and outputs in mlflow.tracing.configure',
};
