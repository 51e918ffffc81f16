import { ROOT_CONTEXT, SpanStatusCode, trace, TraceFlags } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { resourceFromAttributes } from '@opentelemetry/resources';
import type { SelfTracingConfig } from '../config/sections/self-tracing.ts';
import { SELF_TELEMETRY } from '../model/attributes.ts';
import { reasonOf } from '../store/results/rollups.ts';
import { startTracingSdk } from '../telemetry/tracing-sdk.ts';
import type { Recorder } from '../pipeline/recorder.ts';

/**
 * Traces scoring itself: a span from a turn's arrival to its results, linked to the judged span, with an event for each
 * result. It holds no text and no `gen_ai.*` key, so nothing takes it for the app's own model call.
 */
export function startSelfTracing(
  { endpoint, headers }: SelfTracingConfig,
  recorder: Recorder,
): { stop(): Promise<void> } {
  const sdk = startTracingSdk({
    resource: resourceFromAttributes({ 'service.name': 'turnmark', [SELF_TELEMETRY]: true }),
    traceExporter: new OTLPTraceExporter({ url: `${endpoint.replace(/\/$/, '')}/v1/traces`, headers }),
  });
  const tracer = trace.getTracer('turnmark');
  recorder.on('results', (recorded) => {
    for (const { stored, results } of recorded) {
      const { traceId, spanId } = stored.turn;
      const links = [{ context: { traceId, spanId, traceFlags: TraceFlags.SAMPLED } }];
      const attributes = { 'turnmark.eval.name': results[0]!.evalName };
      const span = tracer.startSpan(
        'score turn',
        { startTime: new Date(stored.receivedAt), links, attributes },
        ROOT_CONTEXT,
      );
      for (const result of results) {
        const { criterion, outcome, usage, time } = result;
        const details = {
          'turnmark.outcome': outcome.status,
          'turnmark.reason': reasonOf(result) ?? undefined,
          'turnmark.judge.tokens': usage && usage.inputTokens + usage.outputTokens,
        };
        span.addEvent(criterion.name, details, new Date(time));
        if (outcome.status === 'errored') span.setStatus({ code: SpanStatusCode.ERROR, message: outcome.cause });
      }
      span.end();
    }
  });
  // Losing the last of these traces is no reason for a stop to fail.
  return { stop: () => sdk.shutdown().catch(() => {}) };
}
