import OpenAI from 'openai';
import { chatLoop, KEY } from './harness.mjs';

/** `wrap` is for instrumentation that wraps each client. */
export function askOpenAI(wrap = (client) => client) {
  return chatLoop(async (step, body) => {
    const client = wrap(new OpenAI({ baseURL: step.url, apiKey: KEY, maxRetries: 0 }));
    const reply = await client.chat.completions.create(body);
    if (!body.stream) return reply.choices[0].message;
    let content = '';
    for await (const chunk of reply) content += chunk.choices[0]?.delta.content ?? '';
    return { role: 'assistant', content };
  });
}
