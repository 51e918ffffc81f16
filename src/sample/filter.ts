import { celEnv, parse, plan, type CelInput } from '@bufbuild/cel';
import { strings } from '@bufbuild/cel/ext';
import { didYouMean } from '../config/issues.ts';
import type { TraceSource } from '../config/sections/eval.ts';
import { configError } from '../config/yaml-file.ts';
import { messageOf } from '../model/errors.ts';
import { isObject } from '../model/json.ts';
import type { Turn } from '../model/turn.ts';

// Absent text is empty rather than null, so that `query.contains(...)` is false instead of an error.
const VARIABLES: Record<string, (turn: Turn) => unknown> = {
  service_name: (turn) => turn.serviceName,
  agent_name: (turn) => turn.agentName ?? turn.serviceName,
  agent_version: (turn) => turn.agentVersion ?? '',
  conversation_id: (turn) => turn.conversationId ?? '',
  response_id: (turn) => turn.responseId ?? '',
  model: (turn) => turn.model ?? '',
  system: (turn) => turn.system ?? '',
  query: (turn) => turn.query ?? '',
  response: (turn) => turn.response ?? '',
  answer_source: (turn) => turn.answerSource?.kind ?? '',
  answer_rule: (turn) => turn.answerSource?.rule ?? '',
  tool_calls: (turn) => turn.toolCalls,
  tool_definitions: (turn) => turn.toolDefinitions,
  context: (turn) => turn.context,
  failed: (turn) => turn.failed,
  duration_ms: (turn) => turn.endTime - turn.startTime,
  attributes: (turn) => turn.attributes,
  resource: (turn) => turn.resource,
};

const TYPE_NAMES = new Set(['bool', 'bytes', 'double', 'int', 'list', 'map', 'null_type', 'string', 'type', 'uint']);

function toCel(value: unknown): CelInput {
  if (Array.isArray(value)) return value.map(toCel);
  if (!isObject(value) || value instanceof Uint8Array) return (value ?? null) as CelInput;
  return new Map(Object.entries(value).map(([key, item]) => [key, toCel(item)]));
}

/** The names that a parsed expression reads and does not itself bind. */
function freeNames(node: unknown): string[] {
  if (typeof node !== 'object' || node === null) return [];
  const { $typeName, name, iterVar, iterVar2, accuVar } = node as Record<string, string>;
  if ($typeName === 'cel.expr.Expr.Ident') return [name!];
  return Object.values(node)
    .flatMap(freeNames)
    .filter((found) => ![iterVar, iterVar2, accuVar].includes(found));
}

/** The filter gives true, false, or undefined where it cannot be evaluated on a turn. */
export function compileFilter(source: TraceSource): (turn: Turn) => boolean | undefined {
  let expression: ReturnType<typeof parse>;
  try {
    expression = parse(source.filter!);
  } catch (error) {
    throw configError(source, ['filter'], `source.filter is not valid CEL: ${messageOf(error)}`);
  }
  const names = [...new Set(freeNames(expression.expr))].filter((name) => !TYPE_NAMES.has(name));
  const unknown = names.find((name) => !Object.hasOwn(VARIABLES, name));
  if (unknown) {
    const hint = didYouMean(unknown, Object.keys(VARIABLES));
    throw configError(source, ['filter'], `source.filter reads "${unknown}", which a turn does not have.${hint}`);
  }
  const evaluate = plan(celEnv({ funcs: strings }), expression);
  return (turn) => {
    const result = evaluate(Object.fromEntries(names.map((name) => [name, toCel(VARIABLES[name]!(turn))])));
    return typeof result === 'boolean' ? result : undefined;
  };
}
