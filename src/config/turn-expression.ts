// CEL over the fields of a turn, for `source.filter` and for `assert` evaluators.
import { createRequire } from 'node:module';
import type * as Cel from '@bufbuild/cel';
import type * as Extensions from '@bufbuild/cel/ext';
import { messageOf } from '../model/errors.ts';
import { isObject } from '../model/json.ts';
import type { Turn } from '../model/turn.ts';
import { didYouMean } from './issues.ts';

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

function toCel(value: unknown): Cel.CelInput {
  if (Array.isArray(value)) return value.map(toCel);
  if (!isObject(value) || value instanceof Uint8Array) return (value ?? null) as Cel.CelInput;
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

/** The functions that a parsed expression calls by name. Operators have names such as `_&&_` and `@in`. */
function functionNames(node: unknown): string[] {
  if (typeof node !== 'object' || node === null) return [];
  const { $typeName, function: name = '' } = node as Record<string, string>;
  const own = $typeName === 'cel.expr.Expr.Call' && /^[a-z]/i.test(name) ? [name] : [];
  return [...own, ...Object.values(node).flatMap(functionNames)];
}

export interface TurnExpression {
  /** The fields that it reads. */
  names: string[];
  /** Undefined where it cannot be evaluated on the turn, or gives something other than true or false. */
  evaluate: (turn: Turn) => boolean | undefined;
}

/** Compiles a CEL expression. `refuse` gets the problem without a subject, as in `calls "x", which...`. */
export function compileTurnExpression(text: string, refuse: (problem: string) => Error): TurnExpression {
  // The library is loaded by the first expression, since most configs have none.
  const require = createRequire(import.meta.url);
  const { celEnv, parse, plan } = require('@bufbuild/cel') as typeof Cel;
  const { strings } = require('@bufbuild/cel/ext') as typeof Extensions;
  let expression: ReturnType<typeof parse>;
  try {
    expression = parse(text);
  } catch (error) {
    throw refuse(`is not valid CEL: ${messageOf(error)}`);
  }
  const names = [...new Set(freeNames(expression.expr))].filter((name) => !TYPE_NAMES.has(name));
  const unknown = names.find((name) => !Object.hasOwn(VARIABLES, name));
  if (unknown)
    throw refuse(`reads "${unknown}", which a turn does not have.${didYouMean(unknown, Object.keys(VARIABLES))}`);
  const env = celEnv({ funcs: strings });
  // Find unknown functions now. The library would only fail on them at each turn.
  const uncallable = functionNames(expression.expr).find((name) => !env.funcs.find(name));
  if (uncallable) throw refuse(`calls "${uncallable}", which CEL does not have.`);
  const run = plan(env, expression);
  return {
    names,
    evaluate(turn) {
      const result = run(Object.fromEntries(names.map((name) => [name, toCel(VARIABLES[name]!(turn))])));
      return typeof result === 'boolean' ? result : undefined;
    },
  };
}
