// Libraries and scenarios beyond the recipes in ../agents, for finding out what the assembler does with new input.
import { MESSY_SCENARIOS } from '../agents/messy-scenarios.ts';
import { ask, request, type Scenario } from '../agents/plan.ts';
import { CAPTURE, OFF_IN_CODE, OPENINFERENCE_HIDDEN } from '../agents/recipe.ts';
import { SCENARIOS } from '../agents/scenarios.ts';
import { answerTool, BEEAI_REACT, CODE, DSPY, DSPY_PREDICT, AS_USUAL, type Protocol, REACT } from './protocols.ts';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';
const said = (query: string, text: string, more = {}) => ask({ query, replies: [{ text }], ...more });

export const SURVEY_SCENARIOS: Record<string, Scenario> = {
  ...SCENARIOS,
  ...MESSY_SCENARIOS,
  error: { steps: [ask({ query: 'Where is crate 5150?', replies: [{ status: 500 }] })] },
  image: {
    steps: [said('Wat is dit? 这是什么？ 👩‍👩‍👧 "café"\nTweede regel.', 'Één rode pixel 🟥. مرحبا', { image: PIXEL })],
  },
  quoted: {
    steps: [
      said(
        'What does the sign at Skipper\'s Gate say?\nI could only read "No".',
        'It\'s an old one. It says:\n\n"No mooring" (fine: £40).',
      ),
    ],
  },
  nudge: {
    steps: [
      ask({
        query: 'Is the slipway open on Sundays?',
        replies: [{ text: 'Hmm, let me think about Sundays.', offProtocol: true }, { text: 'Yes, from nine to four.' }],
      }),
    ],
  },
  'two-turns': {
    steps: [
      request(
        said('When does the kiosk open?', 'It opens at six.'),
        said('Is there parking?', 'Yes, behind pier one.'),
      ),
    ],
  },
  'two-turns-history': {
    steps: [
      request(
        said('Where can I leave my trunk?', 'In the left-luggage room.', { conversation: 'conv_9001' }),
        said('And what does that cost?', 'Two pounds a day.', { conversation: 'conv_9001' }),
      ),
    ],
  },
};

export interface Survey {
  name: string;
  /** `js`, `java`, or a file of requirements in python/. */
  environment: string;
  /** The function that asks, in js/ or python/, or a folder of java/. */
  app: string;
  instrument?: string;
  protocol?: Protocol;
  /** Only the model's client is instrumented, so each `ask` needs a span around it to stay in one trace. */
  inRequest?: boolean;
  scenarios: string[];
  env?: Record<string, string>;
  contentOff?: Record<string, string>;
}

const NEW = ['image', 'two-turns', 'two-turns-history', 'stream-tools'];
const ALL = ['simple', 'history', 'stream', 'tools', 'error', 'nocontent', 'router-title', ...NEW];
const without = (all: string[], ...names: string[]) => all.filter((name) => !names.includes(name));
const allBut = (...names: string[]) => without(ALL, ...names);
const LANGCHAIN = [...ALL, 'retrieval', 'parallel-subagents'];
const AGENTS = [...ALL, 'handoff', 'parallel-subagents'];
const LATEST = { OTEL_SEMCONV_STABILITY_OPT_IN: 'gen_ai_latest_experimental' };
const ADK_OFF = { ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS: 'false' };

function js(name: string, app: string, instrument: string | undefined, scenarios: string[], more = {}): Survey {
  return { name, environment: 'js', app, instrument, scenarios, contentOff: OFF_IN_CODE, ...more };
}

function python(
  environment: Survey['environment'],
  name: string,
  app: string,
  instrument: string | undefined,
  scenarios: string[],
  more = {},
): Survey {
  return { name: `${name}-py`, environment, app, instrument, scenarios, contentOff: OPENINFERENCE_HIDDEN, ...more };
}

const openInference = (module: string, name: string) => `openinference.instrumentation.${module}:${name}Instrumentor`;
const otel = (module: string, name: string) => `opentelemetry.instrumentation.${module}:${name}Instrumentor`;
const OPENAI = openInference('openai', 'OpenAI');
const captured = (value: string, off: string) => ({ env: { [CAPTURE]: value }, contentOff: { [CAPTURE]: off } });

const RESPONSES_API = { env: { RESPONSES_API: 'true' } };
const ANTHROPIC_CONTENT = { env: { ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE: 'content' } };
const TRACELOOP_OFF = { contentOff: { TRACELOOP_TRACE_CONTENT: 'false' } };
const TEXT = allBut('image');
const UNSTREAMED = allBut('image', 'stream', 'stream-tools');
const LOOP = ['simple', 'quoted', 'tools', 'error', 'two-turns'];
const CHATS = [...LOOP, 'history', 'two-turns-history'];
const SMOLAGENTS = openInference('smolagents', 'Smolagents');
const LITELLM = openInference('litellm', 'LiteLLM');
const BEEAI = openInference('beeai', 'BeeAI');

export const SURVEYS: Survey[] = [
  js('openlit', 'chat', 'openlit', [...allBut('stream-tools'), 'rag-system-prompt']),
  js('openlit-responses', 'responses', 'openlit', ALL),
  js('openlit-anthropic', 'anthropic', 'openlit', ALL),
  js('openlit-langchain', 'langchain', 'openlit-langchain', LANGCHAIN),
  js('microsoft-openai-agents', 'openaiAgents', 'microsoft-openai-agents', AGENTS),
  js('microsoft-openai-agents-chat', 'openaiAgents', 'microsoft-openai-agents', AGENTS, { env: { CHAT_API: 'true' } }),
  js('openinference-openai-responses', 'responses', 'openinference-openai', ALL),
  js('microsoft-langchain', 'langchain', 'microsoft-langchain', [
    'tools',
    'router-title',
    'parallel-subagents',
    ...NEW,
  ]),
  js('openinference-openai', 'chat', 'openinference-openai', NEW),
  js('openinference-langchain', 'langchain', 'openinference-langchain', [
    'image',
    'two-turns',
    'two-turns-history',
    'parallel-subagents',
  ]),
  js('openinference-stacked', 'langchain', 'openinference-langchain,openinference-openai', allBut('simple')),
  js('otel-openai', 'chat', 'otel-openai', NEW.slice(2)),
  js('otel-openai-responses', 'responses', 'otel-openai', ['history', 'router-title', ...NEW]),
  js('traceloop-openai', 'chat', 'traceloop-openai', NEW.slice(1)),
  js('traceloop-openai-responses', 'responses', 'traceloop-openai', ['history', 'nocontent', 'router-title', ...NEW]),
  js('traceloop-openai-old', 'chat', 'traceloop-old', ['history', 'tools', 'router-title', ...NEW.slice(1)]),
  js('traceloop-anthropic', 'anthropic', 'traceloop-anthropic', ['history', 'tools', 'router-title', ...NEW]),
  js('vercel-ai5', 'vercel5', undefined, ['history', 'tools', 'router-title', 'parallel-subagents', ...NEW.slice(1)]),
  js('vercel-ai7-legacy', 'vercel7', 'vercel-legacy', [
    'history',
    'tools',
    'router-title',
    'parallel-subagents',
    ...NEW,
  ]),
  js('vercel-ai7-genai', 'vercel7', 'vercel', ['two-turns', 'two-turns-history']),
  js('strands', 'strands', undefined, NEW.slice(1, 3)),
  js('strands-latest', 'strands', undefined, ['history', 'router-title', 'parallel-subagents', ...NEW.slice(1, 3)], {
    env: LATEST,
  }),
  js('google-adk', 'adk', undefined, ['router-title', 'parallel-subagents', ...NEW]),
  js('langfuse-openai', 'langfuseChat', undefined, NEW.slice(1)),
  js('traceloop-langchain-js', 'langchain', 'traceloop-langchain', LANGCHAIN),
  js(
    'langfuse-langchain',
    'langfuseLangchain',
    undefined,
    LANGCHAIN.filter((name) => name !== 'nocontent'),
  ),
  js('openinference-anthropic', 'anthropic', 'openinference-anthropic', ALL),
  js('genkit', 'genkit', undefined, allBut('nocontent')),

  python('vendors', 'strands', 'strands', undefined, [
    ...allBut('nocontent', 'image', 'stream', 'stream-tools'),
    'parallel-subagents',
  ]),
  python('vendors', 'strands-latest', 'strands', undefined, ['simple', 'history', 'tools', 'error'], { env: LATEST }),
  python(
    'vendors',
    'google-adk',
    'adk',
    undefined,
    [...ALL, 'parallel-subagents'],
    captured('EVENT_ONLY', 'NO_CONTENT'),
  ),
  python('vendors', 'openinference-google-adk', 'adk', openInference('google_adk', 'GoogleADK'), ALL, {
    contentOff: { ...ADK_OFF, ...OPENINFERENCE_HIDDEN },
  }),
  python(
    'vendors',
    'otel-google-genai',
    'gemini',
    otel('google_genai', 'GoogleGenAiSdk'),
    allBut('stream-tools'),
    captured('SPAN_AND_EVENT', 'NO_CONTENT'),
  ),
  python(
    'vendors',
    'openinference-google-genai',
    'gemini',
    openInference('google_genai', 'GoogleGenAI'),
    allBut('stream-tools'),
  ),
  python('vendors', 'traceloop-anthropic', 'anthropic', otel('anthropic', 'Anthropic'), ALL, {
    contentOff: { TRACELOOP_TRACE_CONTENT: 'false' },
  }),
  python('vendors', 'openinference-anthropic', 'anthropic', openInference('anthropic', 'Anthropic'), ALL),
  python(
    'vendors',
    'otel-bedrock',
    'bedrock',
    otel('botocore', 'Botocore'),
    allBut('stream', 'stream-tools'),
    captured('true', 'false'),
  ),
  python(
    'vendors',
    'openinference-bedrock',
    'bedrock',
    openInference('bedrock', 'Bedrock'),
    allBut('stream', 'stream-tools'),
  ),
  python('agents', 'autogen', 'autogen', OPENAI, allBut('image')),
  python(
    'agents',
    'openinference-autogen',
    'autogen',
    openInference('autogen_agentchat', 'AutogenAgentChat'),
    allBut('image'),
  ),
  python('agents', 'haystack', 'haystack', openInference('haystack', 'Haystack'), [...allBut('image'), 'retrieval'], {
    protocol: AS_USUAL,
  }),
  python('agents', 'haystack-openai', 'haystack', `${openInference('haystack', 'Haystack')},${OPENAI}`, [
    ...allBut('image'),
    'retrieval',
  ]),
  python('agents', 'agno', 'agno', openInference('agno', 'Agno'), allBut('image', 'stream-tools')),
  python('crewai', 'crewai', 'crewai', `${openInference('crewai', 'CrewAI')},${OPENAI}`, [
    'simple',
    'tools',
    'error',
    'nocontent',
    'two-turns',
  ]),

  js('anthropic-sdk', 'anthropic', undefined, allBut('nocontent'), ANTHROPIC_CONTENT),
  js('openinference-langchain-responses', 'langchain', 'openinference-langchain', LANGCHAIN, RESPONSES_API),
  js('microsoft-langchain-responses', 'langchain', 'microsoft-langchain', LANGCHAIN, RESPONSES_API),
  js('traceloop-langchain-responses', 'langchain', 'traceloop-langchain', LANGCHAIN, RESPONSES_API),
  js('langfuse-langchain-responses', 'langfuseLangchain', undefined, allBut('nocontent'), RESPONSES_API),
  js('openlit-langchain-responses', 'langchain', 'openlit-langchain', ALL, RESPONSES_API),
  python('vendors', 'anthropic-sdk', 'anthropic', undefined, allBut('nocontent'), ANTHROPIC_CONTENT),
  python('openlit', 'openlit-openai', 'openai_chat_app', 'openlit', TEXT, { contentOff: OFF_IN_CODE }),
  python('openlit', 'openlit-responses', 'openai_responses_app', 'openlit', allBut('image', 'nocontent')),
  python('openlit', 'openlit-anthropic', 'anthropic', 'openlit', allBut('nocontent')),
  python('openlit', 'openlit-langgraph', 'langgraph_app', 'openlit', [
    ...allBut('image', 'nocontent'),
    'retrieval',
    'handoff',
  ]),
  python(
    'contrib',
    'otel-openai-agents',
    'openai_agents',
    otel('openai_agents', 'OpenAIAgents'),
    [...UNSTREAMED, 'handoff'],
    captured('span_and_event', 'false'),
  ),
  python(
    'contrib',
    'otel-anthropic',
    'anthropic',
    otel('genai.anthropic', 'Anthropic'),
    ALL,
    captured('SPAN_ONLY', 'NO_CONTENT'),
  ),
  python(
    'contrib',
    'otel-langchain',
    'langgraph_app',
    otel('genai.langchain', 'LangChain'),
    [...TEXT, 'retrieval', 'handoff'],
    captured('SPAN_ONLY', 'NO_CONTENT'),
  ),
  python(
    'contrib',
    'openinference-langchain-anthropic',
    'langchain_anthropic',
    openInference('langchain', 'LangChain'),
    TEXT,
  ),
  python('contrib', 'traceloop-openai', 'openai_chat_app', otel('openai', 'OpenAI'), TEXT, TRACELOOP_OFF),
  python('contrib', 'traceloop-responses', 'openai_responses_app', otel('openai', 'OpenAI'), TEXT, TRACELOOP_OFF),
  python('contrib', 'traceloop-bedrock', 'bedrock', otel('bedrock', 'Bedrock'), UNSTREAMED, TRACELOOP_OFF),
  python(
    'contrib',
    'traceloop-google-genai',
    'gemini',
    otel('google_generativeai', 'GoogleGenerativeAi'),
    allBut('stream-tools'),
    TRACELOOP_OFF,
  ),

  python('crewai', 'crewai-react', 'crewai_react', `${openInference('crewai', 'CrewAI')},${OPENAI}`, LOOP, {
    protocol: REACT,
  }),
  python('crewai', 'crewai-openai', 'crewai_react', OPENAI, LOOP, { protocol: REACT, inRequest: true }),
  python('agents', 'smolagents-code', 'smolagents_code', SMOLAGENTS, [...CHATS, 'nudge', 'stream', 'nocontent'], {
    protocol: CODE,
  }),
  python('agents', 'smolagents-openai', 'smolagents_code', OPENAI, [...CHATS, 'nudge'], {
    protocol: CODE,
    inRequest: true,
  }),
  python('litellm', 'beeai', 'beeai', BEEAI, [...CHATS, 'nocontent'], { protocol: answerTool('response') }),
  python('litellm', 'beeai-react', 'beeai', BEEAI, CHATS, { protocol: BEEAI_REACT, env: { REACT: 'true' } }),
  python('any-agent', 'any-agent', 'any_agent', undefined, LOOP, {
    protocol: answerTool('answer'),
    env: { FRAMEWORK: 'tinyagent' },
  }),
  python('livekit', 'livekit', 'livekit', undefined, CHATS),
  python('pipecat', 'pipecat', 'pipecat', undefined, CHATS),

  // These were first run after the rules for those above were written.
  python('agents', 'smolagents-tools', 'smolagents_tools', SMOLAGENTS, [...CHATS, 'nudge', 'stream', 'nocontent'], {
    protocol: answerTool('answer'),
  }),
  python('litellm', 'dspy', 'dspy', openInference('dspy', 'DSPy'), [...LOOP, 'nocontent'], { protocol: DSPY }),
  python('any-agent', 'any-agent-langchain', 'any_agent', undefined, without(LOOP, 'error'), {
    env: { FRAMEWORK: 'langchain' },
  }),
  { name: 'langchain4j', environment: 'java', app: 'langchain4j', scenarios: [...CHATS, 'router-title'] },
  { name: 'spring-ai', environment: 'java', app: 'spring-ai', scenarios: [...CHATS, 'router-title'] },

  // And these after the faults that those showed were fixed.
  python(
    'litellm',
    'dspy-predict',
    'dspy',
    `${openInference('dspy', 'DSPy')},${LITELLM}`,
    [...without(LOOP, 'tools'), 'nocontent'],
    { protocol: DSPY_PREDICT, env: { PREDICT: 'true' } },
  ),
  python('litellm', 'beeai-litellm', 'beeai', LITELLM, CHATS, {
    protocol: BEEAI_REACT,
    inRequest: true,
    env: { REACT: 'true' },
  }),
  python('agents', 'smolagents-tools-openai', 'smolagents_tools', OPENAI, [...CHATS, 'nudge'], {
    protocol: answerTool('answer'),
    inRequest: true,
  }),
  python('crewai', 'crewai-tools-openai', 'crewai', OPENAI, LOOP, { protocol: AS_USUAL, inRequest: true }),
  python('any-agent', 'any-agent-smolagents', 'any_agent', undefined, without(LOOP, 'error'), {
    protocol: answerTool('answer'),
    env: { FRAMEWORK: 'smolagents' },
  }),
];
