import { OpenTelemetry } from '@ai-sdk/otel';
import { registerTelemetry } from 'ai';
import { NodeSDK } from '@opentelemetry/sdk-node';

const sdk = new NodeSDK();
sdk.start();
registerTelemetry(new OpenTelemetry()); // after start, or it records nothing
process.once('beforeExit', () => sdk.shutdown());
