import type { Environment } from './environments.ts';

/** How to instrument one library. The tests run exactly this, and docs/instrumenting.md is generated from it. */
export interface Recipe {
  name: string;
  title: string;
  environment: Environment;
  /** Its lines between `recipe` and `end` comments are the recipe's code. */
  script: string;
  packages: string[];
  /** The instrumentors that `opentelemetry-instrument` loads; absent where the app is not started through it. */
  instrumentors?: string[];
  env?: Record<string, string>;
  contentOn?: Record<string, string>;
  contentOff?: Record<string, string>;
  scenarios: string[];
  note?: string;
}

const BASIC = ['simple', 'history', 'stream', 'tools', 'error', 'nocontent', 'rag-system-prompt', 'router-title'];
const AGENT = [...BASIC, 'stream-tools', 'rag-tool-result', 'handoff', 'parallel-subagents', 'structured'];

const PYTHON_SDK = ['opentelemetry-distro', 'opentelemetry-exporter-otlp'];
const CAPTURE = 'OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT';
const OPENINFERENCE_HIDDEN = { OPENINFERENCE_HIDE_INPUTS: 'true', OPENINFERENCE_HIDE_OUTPUTS: 'true' };

export const RECIPES: Recipe[] = [
  {
    name: 'agent-framework',
    title: 'Microsoft Agent Framework',
    environment: 'frameworks',
    script: 'agent_framework_app.py',
    packages: ['agent-framework-core', 'agent-framework-openai', 'opentelemetry-exporter-otlp'],
    contentOn: { ENABLE_SENSITIVE_DATA: 'true' },
    scenarios: [...AGENT, 'retrieval', 'file-search', 'reasoning'],
  },
  {
    name: 'semantic-kernel',
    title: 'Semantic Kernel',
    environment: 'frameworks',
    script: 'semantic_kernel_app.py',
    packages: ['semantic-kernel', 'opentelemetry-instrumentation-logging', ...PYTHON_SDK],
    instrumentors: ['logging'],
    env: { SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS: 'true' },
    contentOn: { SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE: 'true' },
    scenarios: [...AGENT, 'retrieval', 'choices'],
  },
  {
    name: 'azure-ai-inference',
    title: 'azure-ai-inference',
    environment: 'clients',
    script: 'azure_inference_app.py',
    packages: ['azure-ai-inference', 'azure-core-tracing-opentelemetry', ...PYTHON_SDK],
    instrumentors: [],
    contentOn: { AZURE_TRACING_GEN_AI_CONTENT_RECORDING_ENABLED: 'true' },
    scenarios: [...BASIC, 'rag-tool-result'],
  },
  {
    name: 'azure-ai-projects',
    title: 'azure-ai-projects',
    environment: 'clients',
    script: 'azure_projects_app.py',
    packages: ['azure-ai-projects', 'azure-core-tracing-opentelemetry', ...PYTHON_SDK],
    instrumentors: [],
    env: { AZURE_EXPERIMENTAL_ENABLE_GENAI_TRACING: 'true' },
    contentOn: { [CAPTURE]: 'true' },
    scenarios: [...BASIC, 'stream-tools', 'rag-tool-result', 'file-search', 'reasoning'],
  },
  {
    name: 'openai-v2',
    title: 'OpenAI client, opentelemetry-instrumentation-openai-v2',
    environment: 'clients',
    script: 'openai_chat_app.py',
    packages: ['opentelemetry-instrumentation-openai-v2', 'opentelemetry-util-genai<1', 'httpx', ...PYTHON_SDK],
    instrumentors: ['openai'],
    contentOn: { [CAPTURE]: 'true' },
    scenarios: [...BASIC, 'stream-tools', 'rag-tool-result', 'choices'],
  },
  {
    name: 'genai-openai',
    title: 'OpenAI client, opentelemetry-instrumentation-genai-openai',
    environment: 'frameworks',
    script: 'openai_chat_app.py',
    packages: ['opentelemetry-instrumentation-genai-openai', ...PYTHON_SDK],
    instrumentors: ['openai'],
    contentOn: { [CAPTURE]: 'span_only' },
    scenarios: [...BASIC, 'stream-tools'],
  },
  {
    name: 'genai-openai-responses',
    title: 'OpenAI client (Responses API), opentelemetry-instrumentation-genai-openai',
    environment: 'frameworks',
    script: 'openai_responses_app.py',
    packages: ['opentelemetry-instrumentation-genai-openai', ...PYTHON_SDK],
    instrumentors: ['openai'],
    contentOn: { [CAPTURE]: 'event_only' },
    scenarios: [...BASIC, 'stream-tools', 'file-search', 'reasoning'],
  },
  {
    name: 'pydantic-ai',
    title: 'Pydantic AI',
    environment: 'frameworks',
    script: 'pydantic_ai_app.py',
    packages: ['pydantic-ai-slim[openai]', ...PYTHON_SDK],
    instrumentors: [],
    contentOff: { CONTENT_OFF: 'true' },
    scenarios: [...AGENT, 'retrieval', 'reasoning'],
  },
  {
    name: 'langgraph',
    title: 'LangGraph and LangChain, OpenInference',
    environment: 'frameworks',
    script: 'langgraph_app.py',
    packages: ['openinference-instrumentation-langchain', ...PYTHON_SDK],
    instrumentors: ['langchain'],
    contentOff: OPENINFERENCE_HIDDEN,
    scenarios: [...AGENT, 'retrieval', 'choices'],
  },
  {
    name: 'openai-agents',
    title: 'OpenAI Agents SDK, OpenInference',
    environment: 'frameworks',
    script: 'openai_agents_app.py',
    packages: ['openinference-instrumentation-openai-agents', ...PYTHON_SDK],
    instrumentors: [],
    contentOff: OPENINFERENCE_HIDDEN,
    scenarios: [...AGENT, 'file-search', 'reasoning'],
  },
];
