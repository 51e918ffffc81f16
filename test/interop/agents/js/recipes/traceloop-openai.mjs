import { OpenAIInstrumentation } from '@traceloop/instrumentation-openai';
import OpenAI from 'openai';
import { NodeSDK } from '@opentelemetry/sdk-node';

const instrumentation = new OpenAIInstrumentation({ traceContent: process.env.TRACELOOP_TRACE_CONTENT !== 'false' });
instrumentation.manuallyInstrument(OpenAI);
const sdk = new NodeSDK({ instrumentations: [instrumentation] });
sdk.start();
process.once('beforeExit', () => sdk.shutdown());
