import { NodeSDK, type NodeSDKConfiguration } from '@opentelemetry/sdk-node';
import { AlwaysOnSampler } from '@opentelemetry/sdk-trace';

/** Starts an SDK for traces alone, whose sampler and destinations are not the ones meant for the app beside Turnmark. */
export function startTracingSdk(settings: Partial<NodeSDKConfiguration>): NodeSDK {
  const sdk = new NodeSDK({
    ...settings,
    autoDetectResources: false,
    sampler: new AlwaysOnSampler(),
    // Left out, these two would each get an exporter from the environment.
    metricReaders: [],
    logRecordProcessors: [],
  });
  sdk.start();
  return sdk;
}
