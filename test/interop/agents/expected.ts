// What each turn should be, from what the app sent and was told. Nothing here uses Turnmark's code.
import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import type { Report } from './app.ts';
import type { Exchange } from './model.ts';
import { type Ask, flatten, type Scenario } from './plan.ts';

const SCHEMA_KEYS = ['parameters', 'inputSchema', 'input_schema', 'parameters_json_schema', 'parametersJsonSchema'];

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Every value in `value`, with JSON inside strings opened to any depth. */
function valuesIn(value: unknown): unknown[] {
  const inner = typeof value === 'string' ? parsed(value) : value;
  if (inner !== value) return [value, ...valuesIn(inner)];
  return [value, ...(typeof value === 'object' && value ? Object.values(value).flatMap(valuesIn) : [])];
}

function toolCalls(step: Ask, exchanges: Exchange[], kept: (...candidates: unknown[]) => unknown) {
  const results = new Map(exchanges.flatMap((exchange) => exchange.results));
  // Gemini's calls have no ids.
  const byPosition = exchanges.at(-1)!.results.map(([id, text]) => (id ? undefined : text));
  return exchanges
    .flatMap(({ sent }) => sent?.calls ?? [])
    .map((call, at) => {
      const returned = Object.values(step.tools ?? {})[0]?.[Object.values(call.arguments)[0]];
      // Some frameworks hand the model a Python repr of what the tool returned.
      return {
        name: call.name,
        arguments: kept(call.arguments),
        result: kept(returned, parsed(results.get(call.id) ?? byPosition[at] ?? 'null')),
      };
    });
}

function expectedTurn(step: Ask, exchanges: Exchange[], values: unknown[]) {
  /** A value is expected only where the telemetry holds it. */
  const kept = (...candidates: unknown[]) =>
    candidates.find((candidate) => candidate != null && values.some((value) => isDeepStrictEqual(value, candidate))) ??
    null;
  const { sent, system, tools } = exchanges.at(-1)!;
  const { text, outputTool } = step.replies.at(-1)!;
  // A framework may export the prompt in the pieces that it was built from.
  const prompt = system.join('\n') || null;
  const pieces = system.flatMap((message) => message.split('\n\n'));
  const turn = {
    system: kept(prompt) ?? (prompt && pieces.every((piece) => kept(piece)) ? pieces.join('\n') : null),
    query: kept(step.typed ?? step.query),
    response: kept(text),
  };
  const calls = toolCalls(step, exchanges, kept);
  const schemas = values.filter(
    (value: any) => SCHEMA_KEYS.some((key) => value?.[key]) || (value?.type === 'function' && value.description),
  );
  return {
    ...turn,
    // Whether a call that hands off, or that carries the answer, counts as a tool call is left open.
    ...(!step.handoff &&
      !outputTool && {
        tool_calls: calls.every(({ name }) => kept(name)) ? calls : undefined,
        tool_definitions: tools.filter(
          (name) =>
            schemas.some((schema: any) => schema.name === name) ||
            values.some((value: any) => value?.['llm.request.functions.0.name'] === name),
        ),
      }),
    context: (step.documents ?? sent?.found ?? []).filter((passage) => kept(passage)),
    ...(step.conversation && { conversation_id: kept(step.conversation) }),
    response_id: kept(sent?.id),
    failed: !sent,
    scorable: turn.query !== null && turn.response !== null,
  };
}

/** A framework with a format of its own rewrites prompts and tool calls, so only the user's two texts are compared. */
function expectedTexts(step: Ask, values: unknown[]) {
  const kept = (text: string) =>
    values.some(
      (value) => typeof value === 'string' && [text, JSON.stringify(text)].some((form) => value.includes(form)),
    )
      ? text
      : null;
  const [query, response] = [kept(step.query), step.shown ? kept(step.shown) : null];
  return { query, response, failed: !step.shown, scorable: query !== null && response !== null };
}

export const asksOf = ({ steps }: Scenario) => flatten(steps).filter((step) => step.op === 'ask');

/** Fails unless the app used up its script and saw the scripted answers. */
export function checkRun(plan: Scenario, reports: Report[], exchangesOf: (step: Ask) => Exchange[]) {
  for (const step of asksOf(plan)) {
    const report = reports.find(({ url }) => url === step.url);
    if (!step.side) assert.equal(report?.answer, step.shown ?? step.replies.at(-1)!.text, report?.error);
    assert.equal(exchangesOf(step).length, step.replies.length, `requests to ${step.url}`);
  }
}

export function expectedTurns(
  plan: Scenario,
  reports: Report[],
  exchangesOf: (step: Ask) => Exchange[],
  records: any[],
) {
  const spans = records
    .filter((record) => record.startTimeUnixNano)
    .toSorted((a, b) => a.startTimeUnixNano - b.startTimeUnixNano);
  const traceIds = [...new Set(spans.map(({ traceId }) => traceId))];
  return asksOf(plan)
    .filter((step) => !step.side)
    .map((step, index) => {
      const traceId = reports.find(({ url }) => url === step.url)!.traceId ?? traceIds[index];
      const values = valuesIn(records.filter((record) => record.traceId === traceId));
      if (step.shown !== undefined) return { trace_id: traceId, ...expectedTexts(step, plan.contentOff ? [] : values) };
      const turn = { trace_id: traceId, ...expectedTurn(step, exchangesOf(step), values), ...plan.expect };
      // A prompt that slips past a library's content switch need not be found.
      return plan.contentOff && turn.system ? { ...turn, system: undefined } : turn;
    });
}
