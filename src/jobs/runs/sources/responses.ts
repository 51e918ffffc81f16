import type { ResponsesSource } from '../../../config/sections/eval.ts';
import type { ApiTarget } from '../../../config/sections/targets.ts';
import { UserError } from '../../../model/errors.ts';
import { tryParseJson, type JsonObject } from '../../../model/json.ts';
import { turnFromRow } from '../../../model/row.ts';
import type { Turn } from '../../../model/turn.ts';
import { apiUrl, messagesAmong, readResponse } from '../targets/openai.ts';
import { createSender } from '../targets/sender.ts';
import type { SourceContext } from './context.ts';
import { replayTurns } from './replay.ts';

const MAX_INPUT_PAGES = 20;
const PAGE_ITEMS = 100;

async function fromRetained(ids: Set<string>, { config, signal }: SourceContext): Promise<Turn[]> {
  const found = new Map<string | null, Turn>();
  for await (const closed of replayTurns(config, { from: 0, to: Date.now() }, { signal })) {
    for (const turn of [closed.turn, ...closed.operations()]) {
      if (ids.has(turn.responseId!) && !found.has(turn.responseId)) found.set(turn.responseId, turn);
    }
    if (found.size === ids.size) break;
  }
  const missing = [...ids].filter((id) => !found.has(id));
  if (missing.length === 0) return [...ids].map((id) => found.get(id)!);
  throw new UserError(
    'not_found',
    `The retained telemetry has no response with the id ${missing.slice(0, 10).join(', ')}.`,
    'To fetch stored responses instead, give the eval a `target` whose entry in `targets` has `api: responses`.',
  );
}

async function* fromApi(ids: Set<string>, target: ApiTarget, context: SourceContext): AsyncGenerator<Turn> {
  const send = createSender(target);
  const signal = context.signal ?? new AbortController().signal;
  for (const id of ids) {
    const get = (below: string, query?: Record<string, string>): Promise<string> =>
      send(apiUrl(target, `/responses/${id}${below}`, query), undefined, signal).catch((error: Error) => {
        throw new UserError('target_failed', `Cannot fetch the response ${id}. ${error.message}`);
      });
    // An id becomes part of a path, and must not lead the target's key anywhere else.
    if (!/^[\w-]+$/.test(id)) throw new UserError('invalid_config', `"${id}" is not a response id.`);
    const { reply, output, finishReason } = readResponse(await get(''));
    const input: JsonObject[] = [];
    for (let count = 0, after: string | undefined; ; count++) {
      // Refuse an input that is too long to read whole. The request comes last, so a part would be scored against the
      // wrong one.
      if (count === MAX_INPUT_PAGES) {
        throw new UserError(
          'too_large',
          `The response ${id} has over ${MAX_INPUT_PAGES * PAGE_ITEMS} input items.`,
          'Leave it out of response_ids.',
        );
      }
      const text = await get('/input_items', { order: 'asc', limit: String(PAGE_ITEMS), ...(after && { after }) });
      const page = tryParseJson(text) as { data?: unknown; has_more?: boolean; last_id?: string } | undefined;
      input.push(...messagesAmong(page?.data));
      if (!page?.has_more) break;
      after = page.last_id;
    }
    const system = typeof reply.instructions === 'string' ? reply.instructions : null;
    const turn = turnFromRow({ system, query: input, response: output, tool_definitions: reply.tools });
    yield { ...turn, responseId: id, finishReason };
  }
}

/** Stored responses from the eval's target, where that speaks the Responses API; otherwise, from retained telemetry. */
export async function* responseTurns(context: SourceContext): AsyncGenerator<Turn> {
  const { source, target, evaluation_level: level } = context.definition;
  const { response_ids } = source as ResponsesSource;
  const ids = new Set(response_ids);
  const entry = Object.entries(context.config.targets).find(([name]) => name === target?.name)?.[1];
  const isStored = entry && 'api' in entry && entry.api === 'responses';
  for await (const turn of isStored ? fromApi(ids, entry, context) : await fromRetained(ids, context)) {
    yield { ...turn, level };
  }
}
