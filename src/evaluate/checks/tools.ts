import { z } from 'zod';
import { canonicalJson, isObject } from '../../model/json.ts';
import { skipped, type Outcome } from '../../model/result.ts';
import type { ToolCall, ToolDefinition, Turn } from '../../model/turn.ts';
import type { CodeEvaluator, ScoreFunction } from '../definition.ts';
import { fail, lacking, NO_ARGUMENTS, NO_CALLS, pass } from '../outcomes.ts';
import { PASS_OR_FAIL } from '../scales.ts';
import { schemaViolation } from './argument-schema.ts';

const ALL_FIT = pass('Every call names a declared tool and fits its schema.');

function withoutCalls({ skip }: Turn): Outcome {
  return skip ? skipped(skip.reason, skip.detail) : NO_CALLS;
}

/** A model can put anything in a tool's name, so only one that looks like a name is shown. */
function nameOf({ name }: ToolCall): string {
  return /^[A-Za-z_][\w.-]{0,63}$/.test(name) && !/\d{5}|(?:\d[A-Za-z]+){3}/.test(name) ? name : 'a tool';
}

/** Null for a valid call, and undefined for one that cannot be checked. */
function problemWith(call: ToolCall, declared: ToolDefinition[]): string | null | undefined {
  // Two agents of one turn may each declare a tool of this name.
  const definitions = declared.filter(({ name }) => name === call.name);
  if (definitions.length === 0) return `The call to ${nameOf(call)} names no declared tool.`;
  if (call.arguments === null) return undefined;
  // Providers send an empty string for a call without arguments.
  const value = call.arguments === '' ? {} : call.arguments;
  const violations = definitions.map(({ parameters }) =>
    isObject(parameters) ? schemaViolation(parameters, value) : null,
  );
  if (violations.includes(null)) return null;
  if (violations.includes(undefined)) return undefined;
  return `The arguments of ${nameOf(call)} ${typeof value === 'string' ? 'are not a JSON object' : violations[0]}.`;
}

function scoreValidity(turn: Turn): Outcome {
  const { toolCalls, toolDefinitions } = turn;
  if (toolCalls.length === 0) return withoutCalls(turn);
  if (toolDefinitions.length === 0) return lacking('tool_definitions');
  const findings = toolCalls.map((call) => problemWith(call, toolDefinitions));
  if (findings.every((finding) => finding === null)) return ALL_FIT;
  const problems = new Set(findings.filter((finding) => typeof finding === 'string'));
  if (problems.size > 0) return fail([...problems].slice(0, 5).join(' '));
  const unchecked = findings.filter((finding) => finding === undefined).length;
  if (unchecked < toolCalls.length)
    return pass(`Every call names a declared tool. The arguments of ${unchecked} could not be checked; the rest fit.`);
  if (toolCalls.every((call) => call.arguments === null)) return NO_ARGUMENTS;
  return skipped(
    'not_applicable',
    "The tool's schema is not valid, refers to another file or is too involved to apply.",
  );
}

export const toolCallValid: CodeEvaluator = {
  name: 'tool_call_valid',
  version: '1',
  summary: "Every call names a declared tool and fits that tool's JSON Schema.",
  inputs: { required: [], optional: ['tool_calls', 'tool_definitions'] },
  levels: ['turn', 'conversation', 'operation'],
  scale: PASS_OR_FAIL,
  parameters: z.strictObject({}),
  // A bad call is often the reason that a turn has no answer.
  seesUnscorableTurns: true,
  prepare: () => scoreValidity,
};

/** The largest group of equal calls, if it has `limit` or more. Arguments are compared only where a name repeats. */
function longestLoop(calls: ToolCall[], limit: number): ToolCall[] | undefined {
  if (calls.length < limit) return undefined;
  const repeated = (some: ToolCall[], keyOf: (call: ToolCall) => string): ToolCall[][] =>
    [...Map.groupBy(some, keyOf).values()].filter(({ length }) => length >= limit);
  return repeated(calls, (call) => call.name)
    .flatMap((namesakes) => repeated(namesakes, (call) => canonicalJson(call.arguments)))
    .toSorted((a, b) => b.length - a.length)[0];
}

function scoreRepeats(limit: number): ScoreFunction {
  const noLoop = pass(`No call was made ${limit} times with the same arguments.`);
  return (turn) => {
    if (turn.toolCalls.length === 0) return withoutCalls(turn);
    const calls = turn.toolCalls.filter((call) => call.arguments !== null);
    if (calls.length === 0) return NO_ARGUMENTS;
    const loop = longestLoop(calls, limit);
    return loop ? fail(`The agent called ${nameOf(loop[0]!)} ${loop.length} times with the same arguments.`) : noLoop;
  };
}

export const toolLoop: CodeEvaluator<{ repeats: number }> = {
  name: 'tool_loop',
  version: '1',
  summary: 'No call is made three times or more with the same arguments.',
  inputs: { required: [], optional: ['tool_calls'] },
  levels: ['turn', 'operation'],
  scale: PASS_OR_FAIL,
  parameters: z.strictObject({ repeats: z.int().min(2).default(3).describe('How many equal calls make a loop.') }),
  seesUnscorableTurns: true,
  prepare: ({ repeats }) => scoreRepeats(repeats),
};
