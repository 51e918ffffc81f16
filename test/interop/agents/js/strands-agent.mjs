import { Agent, tool } from '@strands-agents/sdk';
import { OpenAIModel } from '@strands-agents/sdk/models/openai';
import { KEY, MODEL, toolsOf } from './harness.mjs';

const histories = new Map();

export async function ask(step) {
  const agent = new Agent({
    name: step.agent,
    model: new OpenAIModel({ modelId: MODEL, apiKey: KEY, clientConfig: { baseURL: step.url, maxRetries: 0 } }),
    systemPrompt: step.system,
    tools: toolsOf(step, ask).map(({ name, description, schema, run }) =>
      tool({ name, description, inputSchema: schema, callback: run }),
    ),
    messages: histories.get(step.conversation),
    traceAttributes: step.conversation && { 'session.id': step.conversation },
    printer: false,
  });
  const result = await agent.invoke(step.query);
  if (step.conversation) histories.set(step.conversation, agent.messages);
  return result.toString();
}
