// Plain model clients, each with a tool loop.
import { createRequire } from 'node:module';
import { z } from 'zod';
import { chatLoop, KEY, messagesOf, MODEL, toolsOf } from './harness.mjs';

/** OpenLIT hooks `require` only. */
const load = async (name) =>
  (process.env.INSTRUMENT === 'openlit' ? createRequire(import.meta.url)(name) : await import(name)).default;
/** Traceloop cannot patch version 1. */
const ANTHROPIC = process.env.INSTRUMENT === 'traceloop-anthropic' ? 'anthropic-old' : '@anthropic-ai/sdk';
const clientOf = async (name, step) => new (await load(name))({ baseURL: step.url, apiKey: KEY, maxRetries: 0 });
const runTool = async (tools, name, input) => JSON.stringify(await tools.find((tool) => tool.name === name).run(input));
export const dataUrl = ({ image }) => `data:image/png;base64,${image}`;

/** The step's messages, with `parts` in place of the bare question where it has a picture. */
export function messagesWith(step, ...parts) {
  const messages = messagesOf(step);
  if (step.image) messages.at(-1).content = parts;
  return messages;
}

export const chatParts = (step) => [
  { type: 'text', text: step.query },
  { type: 'image_url', image_url: { url: dataUrl(step) } },
];

export const chatWith = (wrap) =>
  chatLoop(async (step, body) => {
    if (step.image) body.messages.at(-1).content = chatParts(step);
    const reply = await wrap(await clientOf('openai', step)).chat.completions.create(body);
    if (!body.stream) return reply.choices[0].message;
    const message = { role: 'assistant', content: '' };
    for await (const chunk of reply) {
      const { content, tool_calls = [] } = chunk.choices[0]?.delta ?? {};
      message.content += content ?? '';
      for (const { index, id, function: piece } of tool_calls) {
        (message.tool_calls ??= [])[index] ??= { id, type: 'function', function: { name: piece.name, arguments: '' } };
        message.tool_calls[index].function.arguments += piece.arguments ?? '';
      }
    }
    return message;
  });

export const chat = chatWith((client) => client);

export async function responses(step) {
  const tools = toolsOf(step, responses);
  const input = messagesWith(
    step,
    { type: 'input_text', text: step.query },
    { type: 'input_image', image_url: dataUrl(step) },
  );
  for (;;) {
    let reply = await (
      await clientOf('openai', step)
    ).responses.create({
      model: MODEL,
      instructions: step.system,
      input: [...input],
      stream: step.stream,
      tools: tools.map(({ name, description, schema }) => ({
        type: 'function',
        name,
        description,
        parameters: z.toJSONSchema(schema),
      })),
    });
    if (step.stream) reply = (await Array.fromAsync(reply)).at(-1).response;
    input.push(...reply.output);
    const calls = reply.output.filter(({ type }) => type === 'function_call');
    if (calls.length === 0) return reply.output.at(-1).content[0].text;
    for (const { call_id, name, arguments: args } of calls)
      input.push({ type: 'function_call_output', call_id, output: await runTool(tools, name, JSON.parse(args)) });
  }
}

export async function anthropic(step) {
  const tools = toolsOf(step, anthropic);
  const source = { type: 'base64', media_type: 'image/png', data: step.image };
  const messages = messagesWith(step, { type: 'text', text: step.query }, { type: 'image', source });
  for (;;) {
    const reply = await (
      await clientOf(ANTHROPIC, step)
    ).messages.create({
      model: 'claude-haiku-4-5',
      max_tokens: 200,
      system: step.system,
      messages: [...messages],
      stream: step.stream,
      tools: tools.map(({ name, description, schema }) => ({
        name,
        description,
        input_schema: z.toJSONSchema(schema),
      })),
    });
    const content = step.stream ? [] : reply.content;
    for await (const { content_block, delta, index } of step.stream ? reply : []) {
      if (content_block) content[index] = { ...content_block };
      else if (delta?.text) content[index].text += delta.text;
      else if (delta?.partial_json) content[index].input = JSON.parse(delta.partial_json);
    }
    messages.push({ role: 'assistant', content });
    const results = [];
    for (const { id, name, input } of content.filter(({ type }) => type === 'tool_use'))
      results.push({ type: 'tool_result', tool_use_id: id, content: await runTool(tools, name, input) });
    if (results.length === 0) return content[0].text;
    messages.push({ role: 'user', content: results });
  }
}
