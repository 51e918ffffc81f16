import { canonicalJson } from '../../model/json.ts';
import type { Message, Part, ToolCall, ToolDefinition } from '../../model/turn.ts';
import { withParts } from '../messages/parts.ts';
import { objectIn } from '../messages/values.ts';
import type { Content } from '../content.ts';
import type { Dialogue } from './call.ts';
import { isOutputTool } from './output-tools.ts';

export const HAND_OFF = /^(transfer_to|hand_?off|delegate_to_agent)/i;

function callsOf(messages: Message[] = [], calls: ToolCall[] = []): ToolCall[] {
  for (const { parts } of messages) {
    for (const part of parts) {
      if (part.type !== 'tool_call') continue;
      calls.push({ id: part.id, name: part.name, arguments: part.arguments, result: null, failed: false });
    }
  }
  return calls;
}

const IDENTITIES: ((call: ToolCall) => string | null)[] = [
  ({ id }) => id,
  (call) => `${call.name} ${canonicalJson(call.arguments)}`,
  ({ name }) => name,
];

function complete(call: ToolCall, report: ToolCall): void {
  call.id ??= report.id;
  call.name ||= report.name;
  call.arguments ??= report.arguments;
  call.failed ||= report.failed;
  // Prefer the span's result if the model got it in a language's own notation, but not if the span only wraps the
  // model's text.
  const isBetter =
    typeof call.result === 'string' &&
    typeof report.result === 'object' &&
    objectIn(report.result).result !== call.result;
  call.result = isBetter ? (report.result ?? call.result) : (call.result ?? report.result);
}

/** The usual case, which needs no search. */
function haveSameIds(a: { id: string | null }[], b: { id: string | null }[]): boolean {
  return a.length === b.length && a.every(({ id }, at) => id !== null && id === b[at]!.id);
}

/**
 * Pairs each of `reports` with one of `known`: by id, else by name and arguments, else by name in order. Ids are often
 * missing or differ between a span and the messages. Gives back the reports that matched nothing.
 */
function pair(known: ToolCall[], reports: ToolCall[]): ToolCall[] {
  if (haveSameIds(known, reports)) {
    known.forEach((call, at) => complete(call, reports[at]!));
    return [];
  }
  const free = new Set(known);
  let unmatched = reports;
  for (const identityOf of IDENTITIES) {
    if (unmatched.length === 0 || free.size === 0) break;
    const waiting = Map.groupBy([...free].toReversed(), identityOf);
    waiting.delete(null);
    unmatched = unmatched.filter((report) => {
      const call = waiting.get(identityOf(report))?.pop();
      if (!call) return true;
      free.delete(call);
      complete(call, report);
      return false;
    });
  }
  return unmatched;
}

type Result = Pick<Extract<Part, { type: 'tool_result' }>, 'id' | 'result'>;

/**
 * Finds the tool results in `messages`. A result without an id is paired by position, within its own step. Made-up
 * ids are dropped. If a step has fewer results than calls and none has an id, they are left unpaired.
 */
function resultsIn(messages: Message[]): Result[] {
  const steps: { ids: (string | null)[]; results: Result[] }[] = [{ ids: [], results: [] }];
  for (const { parts } of messages) {
    for (const part of parts) {
      if (part.type === 'tool_result') steps.at(-1)!.results.push(part);
      if (part.type !== 'tool_call') continue;
      if (steps.at(-1)!.results.length > 0) steps.push({ ids: [], results: [] });
      steps.at(-1)!.ids.push(part.id);
    }
  }
  return steps.flatMap(({ ids, results }) => {
    if (results.length < ids.length && results.every(({ id }) => id === null)) {
      return ids.map(() => ({ id: null, result: null }));
    }
    const known = new Set(ids);
    const isMadeUp = results.length === ids.length && !known.has(null) && results.some(({ id }) => !known.has(id));
    return isMadeUp ? results.map(({ result }) => ({ id: null, result })) : results;
  });
}

function addResults(calls: ToolCall[], messages: Message[]): void {
  const results: Result[] = [];
  for (const { parts } of messages) for (const part of parts) if (part.type === 'tool_result') results.push(part);
  if (haveSameIds(calls, results)) return calls.forEach((call, at) => (call.result ??= results[at]!.result));
  const byId = Map.groupBy(calls.toReversed(), ({ id }) => id);
  const answered = new Set<ToolCall>();
  const unnamed: unknown[] = [];
  for (const { id, result } of resultsIn(messages)) {
    const call = id === null ? undefined : byId.get(id)?.pop();
    if (call) {
      call.result ??= result;
      answered.add(call);
    } else unnamed.push(result);
  }
  calls.filter((call) => !answered.has(call)).forEach((call, at) => (call.result ??= unnamed[at] ?? null));
}

/** The tool calls of one thread. `steps` is its last prompt from the question on, which repeats the earlier outputs. */
export function toolCallsOf(thread: Dialogue[], steps: Message[]): ToolCall[] {
  const last = thread.at(-1)!;
  const earlier = thread.slice(0, -1);
  const requested: ToolCall[] = [];
  for (const { reading } of earlier) callsOf(reading.output, requested);
  const repeated = callsOf(steps);
  let calls = repeated;
  if (requested.length > 0 && pair(repeated, requested).length > 0) {
    calls = [...requested, ...pair(requested, repeated)];
  }
  calls = calls.concat(callsOf(last.reading.output));
  if (calls.length === 0) return calls;
  // Where the server keeps the history, each prompt holds only the newest results.
  const partial = last.query === null ? earlier.flatMap(({ query, messages }) => (query === null ? messages : [])) : [];
  addResults(calls, partial.concat(steps, last.reading.output ?? []));
  return calls;
}

const isNamed = ({ name }: ToolCall): boolean => name !== '';

/** Completes `calls` from the tools' own spans, and adds the calls that only a span shows. */
export function withToolSpans(calls: ToolCall[], spans: Content[], declared: ToolDefinition[]): ToolCall[] {
  if (spans.length === 0 && calls.every(isNamed)) return calls;
  const reports = spans.flatMap(({ reading: { tool, failed }, node }) => {
    const outer = node.parent?.content;
    const isSecondReport = outer?.kind === 'tool' && outer.reading.tool?.name === tool?.name;
    return tool?.name && !isSecondReport ? [{ ...tool, failed }] : [];
  });
  // If the model was not offered this tool and did not ask for it, the span is the framework's own work.
  const offered = new Set(declared.map(({ name }) => name));
  const isModelsCall = ({ name }: ToolCall): boolean =>
    !HAND_OFF.test(name) && !isOutputTool(name) && (offered.size === 0 || offered.has(name));
  return calls.concat(pair(calls, reports).filter(isModelsCall)).filter(isNamed);
}

function countOf(messages: Message[], type: Part['type']): number {
  let count = 0;
  for (const { parts } of messages) for (const part of parts) if (part.type === type) count++;
  return count;
}

/** Returns the steps as the model saw them if those are complete, and otherwise rebuilds them from the calls. */
export function stepsOf(shown: Message[], calls: ToolCall[]): Message[] {
  const answered = calls.filter(({ result }) => result !== null).length;
  if (countOf(shown, 'tool_call') === calls.length && countOf(shown, 'tool_result') >= answered) {
    return withParts(shown, (part) => part.type !== 'text' || part.text !== '');
  }
  return [
    ...withParts(shown, (part) => part.type === 'text' && part.text !== ''),
    ...calls.flatMap(({ id, name, arguments: args, result }): Message[] => [
      { role: 'assistant', parts: [{ type: 'tool_call', id, name, arguments: args }] },
      ...(result === null ? [] : [{ role: 'tool', parts: [{ type: 'tool_result', id, result }] } satisfies Message]),
    ]),
  ];
}
