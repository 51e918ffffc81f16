import { createOpenAI } from '@ai-sdk/openai';
import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { CONTENT_OFF, KEY, main, messagesOf, MODEL, toolsOf } from './harness.mjs';

// recipe
import { Mastra } from '@mastra/core';
import { Observability } from '@mastra/observability';
import { OtelExporter } from '@mastra/otel-exporter';

const endpoint = `${process.env.OTEL_EXPORTER_OTLP_ENDPOINT}/v1/traces`;
const exporter = new OtelExporter({ provider: { custom: { endpoint, protocol: 'http/protobuf' } } });
const serviceName = process.env.OTEL_SERVICE_NAME;
const mastra = new Mastra({
  observability: new Observability({ configs: { default: { serviceName, exporters: [exporter] } } }),
});
// end

async function ask(step) {
  const agent = new Agent({
    id: step.url,
    name: step.agent,
    instructions: step.system,
    model: createOpenAI({ baseURL: step.url, apiKey: KEY }).chat(MODEL),
    tools: Object.fromEntries(
      toolsOf(step, ask).map(({ name, description, schema, run }) => [
        name,
        createTool({ id: name, description, inputSchema: schema, execute: run }),
      ]),
    ),
    maxRetries: 0,
  });
  mastra.addAgent(agent);
  const messages = messagesOf(step);
  const tracingOptions = { hideInput: CONTENT_OFF, hideOutput: CONTENT_OFF, metadata: { threadId: step.conversation } };
  const result = await agent[step.stream ? 'stream' : 'generate'](messages, { tracingOptions });
  const content = (await result.steps).at(-1).text;
  messages.push({ role: 'assistant', content });
  return content;
}

await main(ask, () => mastra.observability.getDefaultInstance().flush());
await mastra.shutdown();
