import { MemorySaver } from '@langchain/langgraph';
import { ChatOpenAI } from '@langchain/openai';
import { createAgent, tool } from 'langchain';
import { KEY, main, MODEL, toolsOf } from './harness.mjs';

const checkpointer = new MemorySaver();

async function ask(step) {
  const agent = createAgent({
    name: step.agent,
    model: new ChatOpenAI({ model: MODEL, apiKey: KEY, maxRetries: 0, configuration: { baseURL: step.url } }),
    systemPrompt: step.system,
    tools: toolsOf(step, ask).map(({ run, ...definition }) => tool(run, definition)),
    checkpointer: step.conversation && checkpointer,
  });
  const updates = await agent.stream(
    { messages: [{ role: 'user', content: step.query }] },
    { configurable: { thread_id: step.conversation }, streamMode: step.stream ? ['values', 'messages'] : ['values'] },
  );
  const [, state] = (await Array.fromAsync(updates)).findLast(([mode]) => mode === 'values');
  return state.messages.at(-1).text;
}

await main(ask);
