// The threads API of Foundry's classic agents, as far as the scenarios use it.
import assert from 'node:assert/strict';
import type { Exchange } from './model.ts';
import type { Ask } from './plan.ts';

const CREATED = 1_790_000_000;

/** Returns a handler for one step's requests. Threads outlive a step, so `threads` is shared. */
export function threadsApi(step: Ask, key: string, exchanges: Exchange[], threads: Map<string, any[]>) {
  const runId = `run_${key}`;

  function addMessage(threadId: string, role: string, value: string) {
    const messages = threads.get(threadId) ?? threads.set(threadId, []).get(threadId)!;
    const author = role === 'assistant' ? { assistant_id: 'asst_desk', run_id: runId } : {};
    messages.push({
      id: `msg_${threadId}-${messages.length + 1}`,
      object: 'thread.message',
      created_at: CREATED + messages.length,
      thread_id: threadId,
      status: 'completed',
      role,
      content: [{ type: 'text', text: { value, annotations: [] } }],
      ...author,
    });
    return messages.at(-1);
  }

  function run(threadId: string, state: object) {
    const agent = { assistant_id: 'asst_desk', model: 'gpt-4.1-mini', instructions: step.system, tools: [] };
    return { id: runId, object: 'thread.run', thread_id: threadId, created_at: CREATED, ...agent, ...state };
  }

  /** Plays the next reply, which is what the service does between two polls. */
  function advance(threadId: string, results: Exchange['results']) {
    const { text, calls = [], status } = step.replies[exchanges.length];
    const sent = {
      text,
      calls: calls.map((call, index) => ({ ...call, id: `call_${key}-${exchanges.length + 1}-${index + 1}` })),
    };
    exchanges.push({ system: [step.system], user: [step.query], results, tools: [], sent: status ? undefined : sent });
    if (text) addMessage(threadId, 'assistant', text);
    return run(threadId, { status: 'queued' });
  }

  function polled(threadId: string) {
    const { sent } = exchanges.at(-1)!;
    if (!sent)
      return run(threadId, { status: 'failed', last_error: { code: 'server_error', message: 'Scripted failure.' } });
    if (sent.calls.length === 0)
      return run(threadId, {
        status: 'completed',
        usage: { prompt_tokens: 40, completion_tokens: 12, total_tokens: 52 },
      });
    const tool_calls = sent.calls.map(({ id, name, arguments: args }) => ({
      id,
      type: 'function',
      function: { name, arguments: JSON.stringify(args) },
    }));
    return run(threadId, {
      status: 'requires_action',
      required_action: { type: 'submit_tool_outputs', submit_tool_outputs: { tool_calls } },
    });
  }

  return (method: string, url: URL, body: any): object => {
    const [threadId, ...rest] = url.pathname.split('/').slice(3);
    switch (`${method} ${rest.join('/').replace(runId, 'RUN')}`) {
      case 'POST messages':
        assert.equal(body.content, step.query);
        return addMessage(threadId, body.role, body.content);
      case 'POST runs':
        return advance(threadId, []);
      case 'POST runs/RUN/submit_tool_outputs':
        return advance(
          threadId,
          body.tool_outputs.map(({ tool_call_id, output }: any) => [tool_call_id, output]),
        );
      case 'GET runs/RUN':
        return polled(threadId);
      case 'GET messages': {
        const data = url.searchParams.has('after') ? [] : threads.get(threadId)!.toReversed();
        return {
          object: 'list',
          data,
          first_id: data[0]?.id ?? null,
          last_id: data.at(-1)?.id ?? null,
          has_more: false,
        };
      }
      default:
        return assert.fail('no such route');
    }
  };
}
