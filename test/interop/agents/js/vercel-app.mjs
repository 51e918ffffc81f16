import { createOpenAI } from '@ai-sdk/openai';
import { generateText, stepCountIs, streamText } from 'ai';
import { CONTENT_OFF, KEY, main, messagesOf, MODEL, vercelToolsOf } from './harness.mjs';

async function ask(step) {
  const messages = messagesOf(step);
  const result = await (step.stream ? streamText : generateText)({
    model: createOpenAI({ baseURL: step.url, apiKey: KEY })(MODEL),
    instructions: step.system,
    messages,
    tools: vercelToolsOf(step, ask),
    stopWhen: stepCountIs(5),
    maxRetries: 0,
    telemetry: { functionId: step.agent, recordInputs: !CONTENT_OFF, recordOutputs: !CONTENT_OFF },
  });
  const content = await result.text;
  messages.push({ role: 'assistant', content });
  return content;
}

await main(ask);
