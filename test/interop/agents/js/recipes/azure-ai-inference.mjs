import { createAzureSdkInstrumentation } from '@azure/opentelemetry-instrumentation-azure-sdk';
import { NodeSDK } from '@opentelemetry/sdk-node';

const sdk = new NodeSDK({ instrumentations: [createAzureSdkInstrumentation()] });
sdk.start();
process.once('beforeExit', () => sdk.shutdown());
