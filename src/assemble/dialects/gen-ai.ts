import type { Span } from '../../otlp/records.ts';
import { nonEmpty } from '../messages/values.ts';
import { holdsMessages } from '../messages/shapes.ts';
import type { Dialect, Kind } from '../reading.ts';

const OPERATIONS: Partial<Record<Kind, string>> = {
  model: `chat generate_content text_completion completion responses chat.completions chat.streaming_completions
    text.completions text.streaming_completions acompletion call_llm llm_request llm_response`,
  agent: 'invoke_agent invoke_workflow',
  chain: 'chain orchestrate_tools',
  tool: 'execute_tool',
  retrieval: 'retrieval retrieve',
};
const KIND_OF_OPERATION = new Map<unknown, Kind>(
  Object.entries(OPERATIONS).flatMap(([kind, names]) => names.split(/\s+/).map((name) => [name, kind as Kind])),
);

const SWITCHES: [scope: RegExp, advice: string][] = [
  [/traceloop/, 'set TRACELOOP_TRACE_CONTENT=true and leave traceContent on'],
  [/^@?azure/, 'set AZURE_TRACING_GEN_AI_CONTENT_RECORDING_ENABLED=true'],
  [/agent_framework/, 'set ENABLE_SENSITIVE_DATA=true'],
  [/semantic_?kernel/i, 'set SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE=true and export logs'],
  [/Microsoft\.(Extensions|Agents)\.AI/, 'set EnableSensitiveData in UseOpenTelemetry'],
  [/^microsoft-otel/, "switch on the instrumentor's content recording"],
  [/^com\.anthropic\.sdk/, 'set ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content'],
  [/pydantic/, 'set include_content=True in InstrumentationSettings'],
  [/springframework/, 'add an ObservationFilter that sets gen_ai.input.messages and gen_ai.output.messages'],
  [/^(ai|gen_ai)$/, 'leave recordInputs and recordOutputs on in the telemetry options'],
];

export const STANDARD_SWITCH =
  'set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true (SPAN_ONLY with the latest conventions), and export logs as well as traces';

/** A span with messages is read whatever its operation is called. As a chain, it is a turn if no model call is below it. */
function kindOfOther(operation: string, hasMessages: boolean): Kind {
  if (!hasMessages || /embed|rerank|create_agent|agent_step/.test(operation)) return 'detail';
  return /llm|chat|completion|inference/i.test(operation) ? 'model' : 'chain';
}

function kindOf({ attributes, events }: Span): Kind | undefined {
  const operation = attributes['gen_ai.operation.name'] ?? attributes['llm.request.type'];
  const known = KIND_OF_OPERATION.get(operation);
  if (known) return known;
  const hasMessages =
    (attributes['gen_ai.input.messages'] ?? attributes['gen_ai.output.messages'] ?? attributes['gen_ai.completion']) !==
      undefined || attributes['gen_ai.completion.0.role'] !== undefined;
  if (operation !== undefined) return kindOfOther(nonEmpty(operation) ?? '', hasMessages || holdsMessages(attributes));
  if (attributes['gen_ai.tool.name'] !== undefined && !hasMessages) return 'tool';
  if (hasMessages) return 'model';
  const model = attributes['gen_ai.request.model'];
  if (model !== undefined) return /embed/i.test(nonEmpty(model) ?? '') ? 'detail' : 'model';
  return events.some((event) => event.name === 'gen_ai.choice') ? 'model' : undefined;
}

/** OpenTelemetry's own conventions, which need no reader beyond the standard one. */
export const genAi: Dialect = {
  markers: ['gen_ai', 'llm.request.type'],
  kindOf,
  read({ attributes, scope }, reading) {
    if (/traceloop|^pipecat/.test(scope.name) || attributes['gen_ai.operation.name'] === 'call_llm')
      reading.hidesToolCalls = true;
  },
  captureSwitch: (scopeName) => SWITCHES.find(([pattern]) => pattern.test(scopeName))?.[1] ?? STANDARD_SWITCH,
};
