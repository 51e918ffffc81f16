import { NodeSDK, type NodeSDKConfiguration } from '@opentelemetry/sdk-node';
import { AlwaysOnSampler } from '@opentelemetry/sdk-trace';

/**
 * Starts an SDK for Turnmark's own traces. It ignores the `OTEL_*` sampler and exporters, which are meant for the app.
 */
export function startTracingSdk(settings: Partial<NodeSDKConfiguration>): NodeSDK {
  const sdk = new NodeSDK({
    ...settings,
    autoDetectResources: false,
    sampler: new AlwaysOnSampler(),
    // Without empty lists, the SDK would create metric and log exporters from the environment.
    metricReaders: [],
    logRecordProcessors: [],
  });
  sdk.start();
  return sdk;
}
