import { z } from 'zod';
import { canonicalJson, isObject, tryParseJson } from '../../model/json.ts';
import { errored, skipped, type Outcome } from '../../model/result.ts';
import { readMessages } from '../../model/row-messages.ts';
import { turnFromRow } from '../../model/row.ts';
import type { ToolCall, Turn } from '../../model/turn.ts';
import { lacking } from '../outcomes.ts';
import { PASS_OR_FAIL } from '../scales.ts';
import type { CodeEvaluator } from '../definition.ts';
import { fieldOf } from '../template.ts';
import { ngramOverlaps, precisionRecall } from './overlap.ts';
import { readInput } from './structured-input.ts';

const MODES = {
  exact_match: 'exactly the expected ones',
  in_order_match: 'the expected ones in order, with others allowed between',
  any_order_match: 'the expected ones in any order, with others allowed',
};
type Mode = keyof typeof MODES;

const names = z.array(z.string().trim()).min(1);
const planSchema = z.union(
  [
    names.transform((list) => [list] as const),
    z.tuple([names, z.record(z.string(), z.record(z.string(), z.unknown()))]),
  ],
  {
    error: 'expected a list of tool names, or that list and their arguments by name',
  },
);

/** Foundry compares values as Python prints them, so `2` equals `"2"` and `true` equals `"True"`. */
function comparable(value: unknown): string {
  if (typeof value !== 'string') return canonicalJson(value);
  if (value === 'True' || value === 'False') return value.toLowerCase();
  const parsed = /^[[{]/.test(value) ? tryParseJson(value) : undefined;
  return parsed === undefined ? value : canonicalJson(parsed);
}

function stepOf(name: string, values: unknown): string {
  const entries = Object.entries(isObject(values) ? values : {}).map(([key, value]) => [key, comparable(value)]);
  return canonicalJson([name, Object.fromEntries(entries)]);
}

function callsOf(turn: Turn): Pick<ToolCall, 'name' | 'arguments'>[] | Outcome {
  const actions = fieldOf(turn, 'actions');
  if (actions === undefined) {
    if (turn.toolCalls.length > 0 || (turn.response !== null && !turn.skip)) return turn.toolCalls;
    return turn.skip ? skipped(turn.skip.reason, turn.skip.detail) : lacking('actions');
  }
  const list = typeof actions === 'string' ? tryParseJson(actions) : actions;
  if (Array.isArray(list)) {
    if (list.every((item) => typeof item === 'string')) return list.map((name) => ({ name, arguments: null }));
    const { toolCalls } = turnFromRow(readMessages(list) ? { response: list } : { tool_calls: list });
    if (toolCalls.length > 0 || readMessages(list)) return toolCalls;
  }
  return errored('invalid_input', 'actions: expected a list of messages, tool calls or tool names.');
}

function score(turn: Turn, mode: Mode): Outcome {
  const raw = fieldOf(turn, 'expected_actions') ?? fieldOf(turn, 'ground_truth');
  const plan = readInput('expected_actions', raw, planSchema);
  if ('status' in plan) return plan;
  const calls = callsOf(turn);
  if ('status' in calls) return calls;

  const [planned, argumentsByName] = plan.value;
  const expected = planned.map((name) => stepOf(name, argumentsByName?.[name]));
  const taken = calls.map((call) => stepOf(call.name, argumentsByName && call.arguments));
  const overlap = ngramOverlaps(taken, expected, 1)[0]!;
  const inOrder = taken.reduce((reached, step) => (step === expected[reached] ? reached + 1 : reached), 0);
  const matched = mode === 'any_order_match' ? overlap.shared : inOrder;
  const passed = matched === expected.length && (mode !== 'exact_match' || taken.length === expected.length);
  const { precision, recall, f1 } = precisionRecall(overlap);
  return {
    status: 'scored',
    score: Number(passed),
    passed,
    explanation: `The steps are ${passed ? '' : 'not '}${MODES[mode]}: ${taken.length} taken, ${expected.length} expected, ${overlap.shared} in common.`,
    details: { precision_score: precision, recall_score: recall, f1_score: f1 },
  };
}

export const taskNavigation: CodeEvaluator<{ matching_mode: Mode }> = {
  name: 'task_navigation_efficiency',
  version: '1',
  summary: 'The sequence of tool calls matches the plan in `expected_actions`.',
  // Each of the two inputs has two names, so neither name is required.
  inputs: { required: [], optional: ['actions', 'expected_actions', 'response', 'ground_truth', 'tool_calls'] },
  levels: ['turn', 'conversation'],
  scale: PASS_OR_FAIL,
  parameters: z.strictObject({
    matching_mode: z
      .enum(['exact_match', 'in_order_match', 'any_order_match'])
      .default('exact_match')
      .describe('Whether extra steps, and steps out of order, are allowed.'),
  }),
  // A row may end on its last tool call.
  seesUnscorableTurns: true,
  prepare:
    ({ matching_mode }) =>
    (turn) =>
      score(turn, matching_mode),
};
