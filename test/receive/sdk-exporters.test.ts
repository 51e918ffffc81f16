import { OTLPLogExporter as GrpcLogs } from '@opentelemetry/exporter-logs-otlp-grpc';
import { OTLPLogExporter as JsonLogs } from '@opentelemetry/exporter-logs-otlp-http';
import { OTLPLogExporter as ProtoLogs } from '@opentelemetry/exporter-logs-otlp-proto';
import { OTLPMetricExporter as GrpcMetrics } from '@opentelemetry/exporter-metrics-otlp-grpc';
import { OTLPMetricExporter as JsonMetrics } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPMetricExporter as ProtoMetrics } from '@opentelemetry/exporter-metrics-otlp-proto';
import { OTLPTraceExporter as GrpcTraces } from '@opentelemetry/exporter-trace-otlp-grpc';
import { OTLPTraceExporter as JsonTraces } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtoTraces } from '@opentelemetry/exporter-trace-otlp-proto';
import { LoggerProvider, SimpleLogRecordProcessor } from '@opentelemetry/sdk-logs';
import { MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';
import { SimpleSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import { expect, test } from 'vitest';
import { chatSpans } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';
import { startOtlpSink } from '../support/sinks.ts';

test.each([
  ['HTTP protobuf', ProtoTraces, ProtoLogs, ProtoMetrics],
  ['HTTP JSON', JsonTraces, JsonLogs, JsonMetrics],
  ['gRPC', GrpcTraces, GrpcLogs, GrpcMetrics],
])("OpenTelemetry's %s exporters deliver all three signals", async (transport, Traces, Logs, Metrics) => {
  const sink = await startOtlpSink();
  const sidecar = await startSidecar({ config: { exporters: { otlp: { endpoint: sink.url } } } });
  const to = (signal: string): any => ({
    url: transport === 'gRPC' ? sidecar.urls.grpc : `${sidecar.urls.http}/v1/${signal}`,
    compression: signal === 'logs' ? 'none' : 'gzip',
  });
  const traces = new TracerProvider({
    spanProcessors: [new SimpleSpanProcessor({ exporter: new Traces(to('traces')) })],
  });
  const logs = new LoggerProvider({ processors: [new SimpleLogRecordProcessor({ exporter: new Logs(to('logs')) })] });
  const metrics = new MeterProvider({
    readers: [new PeriodicExportingMetricReader({ exporter: new Metrics(to('metrics')) })],
  });

  traces.getTracer('app').startSpan('chat', { attributes: chatSpans()[0].attributes }).end();
  logs.getLogger('app').emit({ body: { nested: ['värde', 1.5] } });
  metrics.getMeter('app').createHistogram('wait').record(12);
  await Promise.all(
    [traces, logs, metrics].map(async (provider) => provider.forceFlush().then(() => provider.shutdown())),
  );
  const [{ turn }] = await sidecar.scoredTurns(1);
  expect(await sidecar.stop()).toBe(0);

  expect(turn!.response).toBe('The first ferry leaves at seven.');
  expect(sink.spans.map(({ name }) => name)).toEqual(expect.arrayContaining(['chat', 'gen_ai.evaluation.pii_leak']));
  expect(sink.logs[0].body).toEqual({ nested: ['värde', 1.5] });
  expect(sink.metrics[0].histogram.dataPoints[0]).toMatchObject({ count: '1', sum: 12 });
  await sink.close();
});
