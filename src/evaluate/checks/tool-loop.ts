// A loop is repetition that gets nowhere: the same call gives the same result again, and nothing has moved in between.
import { z } from 'zod';
import { skipped, type Outcome } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import type { CodeEvaluator } from '../definition.ts';
import { fail, NO_ARGUMENTS, pass } from '../outcomes.ts';
import { PASS_OR_FAIL } from '../scales.ts';
import { stepOf, type Step } from './loop-steps.ts';
import { nameOf, onlyReads, withoutCalls } from './tool-calls.ts';

/** Tools that are meant to be called again with the same arguments. */
const MEANT_TO_REPEAT = /\b(?:status|state|poll|progress|wait|check|next|more|scroll|page)\b/;
const PAUSES = /^(?:sleep|wait|pause|delay)(?: seconds| ms)?$/;
const UNDER_WAY = /queued|pending|running|progress|processing|waiting|starting|not ready/;

/** Steps with one request and one reply. */
interface Run {
  steps: Step[];
  /** Where each of them stands in the turn. */
  places: number[];
  /** How much progress the turn had made at its latest step. */
  progress: number;
  /** Whether it began with the first such step of the turn. */
  isFirst: boolean;
}

function isPause({ tool, request }: Step): boolean {
  return PAUSES.test(tool) || /"sleep [\d.]+s?"/.test(request);
}

/** The longest run with no progress during it, and `limit` steps since the last new reply to its request. */
function longestStandstill(steps: Step[], limit: number): Step[] | undefined {
  const repliesByRequest = new Map<string, Set<string>>();
  const runs = new Map<string, Run>();
  const long = new Set<Run>();
  const lastNews = new Map<string, number>();
  let progress = 0;
  for (const [index, step] of steps.entries()) {
    const replies = repliesByRequest.get(step.request) ?? new Set();
    if (!replies.has(step.reply)) {
      // Progress is an action that was not tried before, or a new reply to an old question.
      if (replies.size > 0 || !onlyReads(step.call.name)) progress++;
      repliesByRequest.set(step.request, replies.add(step.reply));
      lastNews.set(step.request, index);
    }
    const key = `${step.request}\n${step.reply}`;
    let run = runs.get(key);
    // Every step of a cycle's first round looks like progress. So progress between a step's first two calls does not
    // count.
    const isSecondCall = run?.steps.length === 1 && run.isFirst;
    if (!run || (run.progress !== progress && !isSecondCall)) {
      run = { steps: [], places: [], progress, isFirst: !run };
      runs.set(key, run);
    }
    run.progress = progress;
    run.places.push(index);
    if (run.steps.push(step) >= limit) long.add(run);
  }
  const isStuck = ({ steps: run, places }: Run): boolean => {
    const { request, reply } = run[0]!;
    if (places.filter((place) => place >= lastNews.get(request)!).length < limit) return false;
    // A job that has shown progress may be polled more times before that counts as a loop.
    const isMoving = UNDER_WAY.test(reply) && repliesByRequest.get(request)!.size > 1;
    return !isMoving || run.length >= 2 * limit;
  };
  return [...long]
    .filter(isStuck)
    .map((run) => run.steps)
    .toSorted((a, b) => b.length - a.length)[0];
}

/** The calls of one tool that all failed in the same words, whatever their arguments, where none succeeded. */
function sameFailures(steps: Step[], limit: number): Step[] | undefined {
  return Map.groupBy(steps, ({ call }) => call.name)
    .values()
    .find((all) => all.length >= limit && all.every(({ failed, reply }) => failed && reply === all[0]!.reply));
}

function score(turn: Turn, limit: number, noLoop: Outcome): Outcome {
  const { toolCalls } = turn;
  if (toolCalls.length === 0) return withoutCalls(turn);
  const frequent =
    toolCalls.length < limit
      ? []
      : [...Map.groupBy(toolCalls, ({ name }) => name).values()].filter(({ length }) => length >= limit);
  if (frequent.length === 0) return noLoop;

  const steps = toolCalls
    .filter((call) => call.arguments !== null)
    .map(stepOf)
    .filter((step) => !isPause(step));
  const loop = longestStandstill(steps, limit);
  if (loop) {
    const { call, tool } = loop[0]!;
    const repeated = `The agent called ${nameOf(call)} ${loop.length} times with the same arguments`;
    if (call.result !== null) return fail(`${repeated}, and got the same result each time.`);
    if (call.failed || !MEANT_TO_REPEAT.test(tool)) return fail(`${repeated}.`);
    return skipped(
      'missing_input',
      `${repeated}. Its results were not captured, so it may have been polling or paging.`,
    );
  }
  const failures = sameFailures(steps, 2 * limit);
  if (failures)
    return fail(
      `The agent called ${nameOf(failures[0]!.call)} ${failures.length} times, and got the same error each time.`,
    );
  if (frequent.flat().every((call) => call.arguments !== null)) return noLoop;
  return turn.skip ? skipped(turn.skip.reason, turn.skip.detail) : NO_ARGUMENTS;
}

export const toolLoop: CodeEvaluator<{ repeats: number }> = {
  name: 'tool_loop',
  version: '2',
  summary: 'No call is repeated three times or more without getting anywhere.',
  inputs: { required: [], optional: ['tool_calls'] },
  levels: ['turn', 'operation'],
  scale: PASS_OR_FAIL,
  parameters: z.strictObject({
    repeats: z.int().min(2).default(3).describe('How many equal calls with equal results make a loop.'),
  }),
  seesUnscorableTurns: true,
  prepare({ repeats }) {
    const noLoop = pass(`No call was made ${repeats} times without progress.`);
    return (turn) => score(turn, repeats, noLoop);
  },
};
