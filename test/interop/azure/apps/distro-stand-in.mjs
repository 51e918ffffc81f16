// Takes the place of `useAzureMonitor`, which polls Microsoft for settings and cannot be told not to.
// The SDK, the sampler and the envelope mapping are the distro's own, put together as it does.
import { NodeSDK } from '@opentelemetry/sdk-node';
import { BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';

const part = (path) => import(`./node_modules/@azure/monitor-opentelemetry-exporter/dist/esm/${path}.js`);
const { RateLimitedSampler } = await part('sampling/rateLimitedSampler');
const { readableSpanToEnvelope } = await part('utils/spanUtils');
const { telemetryItemSerializer } = await part('generated/models/models');

const connection = new URLSearchParams(process.env.APPLICATIONINSIGHTS_CONNECTION_STRING.replaceAll(';', '&'));

const exporter = {
  export(spans, done) {
    const key = connection.get('InstrumentationKey');
    const body = JSON.stringify(spans.map((span) => telemetryItemSerializer(readableSpanToEnvelope(span, key))));
    void fetch(`${connection.get('IngestionEndpoint')}v2.1/track`, { method: 'POST', body }).then(() =>
      done({ code: 0 }),
    );
  },
  shutdown: async () => {},
};

export function useAzureMonitor({ spanProcessors, logRecordProcessors }) {
  new NodeSDK({
    sampler: new RateLimitedSampler(5),
    spanProcessors: [...spanProcessors, new BatchSpanProcessor(exporter)],
    logRecordProcessors,
    metricReaders: [],
  }).start();
}
