// Loaded before each app: keeps it on loopback, and starts the instrumentations named in INSTRUMENT.
import { createRequire, register } from 'node:module';
import { Socket } from 'node:net';
import { metrics } from '@opentelemetry/api';
import { NodeSDK } from '@opentelemetry/sdk-node';

const connect = Reflect.get(Socket.prototype, 'connect');
Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat();
  const host = first.host ?? second;
  if (host !== '127.0.0.1') {
    console.error(`refused to contact ${host}`);
    process.exit(70);
  }
  return connect.apply(this, args);
};

const require = createRequire(import.meta.url);
const isOn = !('CONTENT_OFF' in process.env);
const openai = async () => (await import('openai')).default;
const anthropic = () => import('@anthropic-ai/sdk');
const callbacks = () => import('@langchain/core/callbacks/manager');
/** Only the instrumentors: the distro's own start-up code and exporter are never loaded. */
const microsoft = (path) =>
  import(`./node_modules/@microsoft/opentelemetry/dist/esm/genai/instrumentations/${path}.js`);

async function manually(name, className, target, options) {
  const instrumentation = new (await import(name))[className](options);
  instrumentation.manuallyInstrument(await target);
}

const traceloop = { traceContent: isOn };
const openInference = { traceConfig: { hideInputs: !isOn, hideOutputs: !isOn } };

/** With no `pricingJson`, OpenLIT fetches a price list. */
function openlit(instrumentations) {
  const options = { pricingJson: '{}', disableBatch: true, disableMetrics: true, captureMessageContent: isOn };
  require('openlit').default.init({ ...options, applicationName: 'harbour-app', instrumentations });
}

const SETUPS = {
  openlit: () => openlit(),
  'openlit-langchain': async () => openlit({ langchain: await callbacks() }),
  'otel-openai': async () => {
    register('@opentelemetry/instrumentation/hook.mjs', import.meta.url, { data: { include: ['openai'] } });
    const { OpenAIInstrumentation } = await import('@opentelemetry/instrumentation-openai');
    new OpenAIInstrumentation({ captureMessageContent: isOn }).setMeterProvider(metrics.getMeterProvider());
  },
  'openinference-openai': () =>
    manually('@arizeai/openinference-instrumentation-openai', 'OpenAIInstrumentation', openai(), openInference),
  'openinference-anthropic': async () =>
    manually(
      '@arizeai/openinference-instrumentation-anthropic',
      'AnthropicInstrumentation',
      (await anthropic()).default,
      openInference,
    ),
  'openinference-langchain': () =>
    manually(
      '@arizeai/openinference-instrumentation-langchain',
      'LangChainInstrumentation',
      callbacks(),
      openInference,
    ),
  'traceloop-openai': () => manually('@traceloop/instrumentation-openai', 'OpenAIInstrumentation', openai(), traceloop),
  'traceloop-old': () => manually('traceloop-old', 'OpenAIInstrumentation', openai(), traceloop),
  'traceloop-anthropic': () =>
    manually('@traceloop/instrumentation-anthropic', 'AnthropicInstrumentation', import('anthropic-old'), traceloop),
  'traceloop-langchain': async () =>
    manually(
      '@traceloop/instrumentation-langchain',
      'LangChainInstrumentation',
      { callbackManagerModule: await callbacks() },
      traceloop,
    ),
  'microsoft-langchain': async () =>
    (await microsoft('langchain/langchainTraceInstrumentor')).LangChainTraceInstrumentor.instrument(await callbacks(), {
      enableSensitiveData: isOn,
    }),
  // It replaces the processor that uploads traces to OpenAI.
  'microsoft-openai-agents': async () =>
    (await microsoft('openai/openAIAgentsTraceInstrumentor')).OpenAIAgentsTraceInstrumentor.instrument(),
  vercel: async () => (await import('ai')).registerTelemetry(new (await import('@ai-sdk/otel')).OpenTelemetry()),
  'vercel-legacy': async () =>
    (await import('ai')).registerTelemetry(new (await import('@ai-sdk/otel')).LegacyOpenTelemetry()),
};

const names = process.env.INSTRUMENT?.split(',') ?? [];
if (!names[0]?.startsWith('openlit')) new NodeSDK().start();
for (const name of names) await SETUPS[name]();
