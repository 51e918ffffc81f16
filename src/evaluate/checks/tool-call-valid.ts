import { z } from 'zod';
import { isObject } from '../../model/json.ts';
import { skipped, type Outcome } from '../../model/result.ts';
import { TOOL_SERVERS } from '../../model/row.ts';
import type { ToolCall, ToolDefinition, Turn } from '../../model/turn.ts';
import type { CodeEvaluator } from '../definition.ts';
import { fail, lacking, NO_ARGUMENTS, pass } from '../outcomes.ts';
import { PASS_OR_FAIL } from '../scales.ts';
import { schemaViolation } from './argument-schema.ts';
import { nameOf, withoutCalls } from './tool-calls.ts';

const ALL_FIT = pass('Every call names a declared tool and fits its schema.');

const serverAmong = (declared: ToolDefinition[]): string | undefined =>
  declared.find(({ name, parameters }) => parameters === null && TOOL_SERVERS.includes(name))?.name;

/** Null for a valid call, and undefined for one that cannot be checked. */
function problemWith(call: ToolCall, declared: ToolDefinition[]): string | null | undefined {
  // Two agents of one turn may each declare a tool of this name.
  const definitions = declared.filter(({ name }) => name === call.name);
  if (definitions.length === 0 && serverAmong(declared)) return undefined;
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
  // A call that could not be checked may be the bad one, so the others do not earn a pass.
  if (toolCalls.some((call) => call.arguments === null)) return NO_ARGUMENTS;
  const server = serverAmong(toolDefinitions);
  if (server) return skipped('missing_input', `The functions of the hosted ${server} tool are not listed.`);
  return skipped('missing_input', "A tool's schema is not valid, refers to another file or is too involved to apply.");
}

export const toolCallValid: CodeEvaluator = {
  name: 'tool_call_valid',
  version: '2',
  summary: "Every call names a declared tool and fits that tool's JSON Schema.",
  inputs: { required: [], optional: ['tool_calls', 'tool_definitions'] },
  levels: ['turn', 'conversation', 'operation'],
  scale: PASS_OR_FAIL,
  parameters: z.strictObject({}),
  // A bad call is often the reason that a turn has no answer.
  seesUnscorableTurns: true,
  prepare: () => scoreValidity,
};
