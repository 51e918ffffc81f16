// Carries out plans (see ../plan.ts) with one library.
// Each line on stdin is a plan. Each answer, and the end of each plan, is reported as a line on stdout.
import { createInterface } from 'node:readline';
import { logs, SpanKind, trace } from '@opentelemetry/api';
import { z } from 'zod';

export const MODEL = 'gpt-4.1-mini';
export const KEY = process.env.MODEL_KEY;
export const CONTENT_OFF = 'CONTENT_OFF' in process.env;

const report = (fields) => console.log(JSON.stringify(fields));

/** The step's tools. Each takes one text argument. */
export function toolsOf({ tools = {}, specialists }, ask) {
  const tool = (name, description, argument, run) => ({
    name,
    description,
    schema: z.object({ [argument]: z.string() }),
    run: async (input) => run(input[argument]),
  });
  return [
    tools.get_tide &&
      tool('get_tide', 'Gives the next high tide at a harbour.', 'harbour', (key) => tools.get_tide[key]),
    tools.search_notes && tool('search_notes', 'Finds notes on a topic.', 'topic', (key) => tools.search_notes[key]),
    specialists &&
      tool('ask_specialist', 'Gets a report from a specialist.', 'name', (key) =>
        ask(specialists.find(({ agent }) => agent === key)),
      ),
  ].filter(Boolean);
}

/** The same tools as the AI SDK takes them. */
export function vercelToolsOf(step, ask) {
  return Object.fromEntries(
    toolsOf(step, ask).map(({ name, description, schema, run }) => [
      name,
      { description, inputSchema: schema, execute: run },
    ]),
  );
}

const histories = new Map();

/** The messages so far of the step's conversation, with its query added. The caller adds the answer. */
export function messagesOf({ conversation = Symbol(), query }) {
  if (!histories.has(conversation)) histories.set(conversation, []);
  histories.get(conversation).push({ role: 'user', content: query });
  return histories.get(conversation);
}

/** A tool loop for clients of the chat completions API. `complete` gives the assistant's message. */
export function chatLoop(complete) {
  return async function ask(step) {
    const tools = toolsOf(step, ask);
    const definitions = tools.map(({ name, description, schema }) => ({
      type: 'function',
      function: { name, description, parameters: z.toJSONSchema(schema) },
    }));
    const messages = messagesOf(step);
    for (;;) {
      const body = {
        model: MODEL,
        messages: [{ role: 'system', content: step.system }, ...messages],
        stream: step.stream,
      };
      const message = await complete(step, tools.length > 0 ? { ...body, tools: definitions } : body);
      messages.push(message);
      if (!message.tool_calls) return message.content;
      for (const call of message.tool_calls) {
        const result = await tools
          .find(({ name }) => name === call.function.name)
          .run(JSON.parse(call.function.arguments));
        messages.push({ role: 'tool', tool_call_id: call.id, content: JSON.stringify(result) });
      }
    }
  };
}

async function flushSdk() {
  await trace.getTracerProvider().getDelegate().forceFlush();
  await logs.getLoggerProvider().forceFlush();
}

export async function main(ask, flush = flushSdk) {
  async function run(steps) {
    for (const step of steps) {
      if (step.op === 'ask') {
        const outcome = await ask(step).then(
          (answer) => ({ answer }),
          (error) => ({ error: error.stack }),
        );
        report({ url: step.url, ...outcome });
      } else {
        await trace
          .getTracer('harbour-app')
          .startActiveSpan(step.name, { kind: SpanKind[step.kind] }, (span) =>
            run(step.steps).finally(() => span.end()),
          );
      }
    }
  }
  for await (const line of createInterface(process.stdin)) {
    const plan = JSON.parse(line);
    await run(plan.steps);
    if (plan.flush) await flush();
    report({ finished: plan.name });
  }
}
