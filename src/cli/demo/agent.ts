import { randomUUID } from 'node:crypto';
import { SpanKind, trace, type Attributes } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { SimpleSpanProcessor } from '@opentelemetry/sdk-trace';
import { startTracingSdk } from '../../telemetry/tracing-sdk.ts';
import { SYSTEM_PROMPT, TOOLS, type Scene } from './script.ts';

const AGENT_NAME = 'ferry-agent';

export interface DemoAgent {
  /** Plays one scene as a trace, and resolves when the sidecar has acknowledged it. */
  play(scene: Scene): Promise<void>;
  stop(): Promise<void>;
}

/** A sample agent that reports through the real OpenTelemetry SDK, just as an app beside the sidecar would. */
export function startAgent(endpoint: string, token: string | undefined): DemoAgent {
  const headers: Record<string, string> = token === undefined ? {} : { authorization: `Bearer ${token}` };
  const processor = new SimpleSpanProcessor({
    exporter: new OTLPTraceExporter({ url: `${endpoint}/v1/traces`, headers }),
  });
  const sdk = startTracingSdk({
    serviceName: 'turnmark-demo',
    spanProcessors: [processor],
  });
  const tracer = trace.getTracer('turnmark-demo');
  const record = (name: string, kind: SpanKind, attributes: Attributes): void =>
    tracer.startSpan(name, { kind, attributes }).end();

  function converse({ query, calls = [], response, finishReason }: Scene): void {
    const messages: object[] = [{ role: 'user', parts: [{ type: 'text', content: query }] }];
    const chat = (part: object, finish: string): void => {
      record('chat scripted-model', SpanKind.CLIENT, {
        'gen_ai.operation.name': 'chat',
        'gen_ai.provider.name': 'scripted',
        'gen_ai.request.model': 'scripted-model',
        'gen_ai.response.id': randomUUID(),
        'gen_ai.response.finish_reasons': [finish],
        'gen_ai.system_instructions': JSON.stringify([{ type: 'text', content: SYSTEM_PROMPT }]),
        'gen_ai.tool.definitions': JSON.stringify(TOOLS),
        'gen_ai.input.messages': JSON.stringify(messages),
        'gen_ai.output.messages': JSON.stringify([{ role: 'assistant', parts: [part], finish_reason: finish }]),
      });
      messages.push({ role: 'assistant', parts: [part] });
    };
    for (const { name, arguments: input, result } of calls) {
      const id = randomUUID();
      chat({ type: 'tool_call', id, name, arguments: input }, 'tool_call');
      record(`execute_tool ${name}`, SpanKind.INTERNAL, {
        'gen_ai.operation.name': 'execute_tool',
        'gen_ai.tool.name': name,
        'gen_ai.tool.call.id': id,
        'gen_ai.tool.call.arguments': JSON.stringify(input),
        'gen_ai.tool.call.result': JSON.stringify(result),
      });
      messages.push({ role: 'tool', parts: [{ type: 'tool_call_response', id, response: result }] });
    }
    chat({ type: 'text', content: response }, finishReason ?? 'stop');
  }

  const attributes = { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': AGENT_NAME };
  return {
    play(scene) {
      tracer.startActiveSpan(
        `invoke_agent ${AGENT_NAME}`,
        { attributes: { ...attributes, ...scene.attributes } },
        (span) => {
          converse(scene);
          if (scene.isLiked !== undefined) {
            span.addEvent('gen_ai.evaluation.result', {
              'gen_ai.evaluation.name': 'thumbs',
              'gen_ai.evaluation.score.value': Number(scene.isLiked),
            });
          }
          span.end();
        },
      );
      return processor.forceFlush();
    },
    stop: () => sdk.shutdown(),
  };
}
