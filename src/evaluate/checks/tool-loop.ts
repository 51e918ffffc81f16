// A loop is repetition that gets nowhere: the same call gives the same result again, and nothing has moved in between.
import { z } from 'zod';
import { canonicalJson } from '../../model/json.ts';
import { skipped, type Outcome } from '../../model/result.ts';
import type { ToolCall, Turn } from '../../model/turn.ts';
import type { CodeEvaluator } from '../definition.ts';
import { fail, NO_ARGUMENTS, pass } from '../outcomes.ts';
import { PASS_OR_FAIL } from '../scales.ts';
import { hasFailed, nameOf, onlyReads, withoutCalls, wordsOfName } from './tool-calls.ts';

const CREATES = /^(?:create|send|book|submit|post|place|charge)\b/;
/** Tools that are meant to be called again with the same arguments. */
const MEANT_TO_REPEAT = /\b(?:status|state|poll|progress|wait|check|next|more|scroll|page)\b/;
const PAUSES = /^(?:sleep|wait|pause|delay)(?: seconds| ms)?$/;
const UNDER_WAY = /queued|pending|running|progress|processing|waiting|starting|not ready/;
/** Fields and figures that differ at every call, whether or not anything has happened. */
const INCIDENTAL =
  /"(?:(?:request|trace|correlation|call)_?id|nonce|timestamp|attempts?|(?:took|elapsed|duration|latency)\w{0,8})":(?:"[^"]{0,80}"|[\d.]+)|(?<=":")\d{4}-\d\d-\d\dt[\d:.+z-]{5,30}|\bin [\d.]{1,12} ?m?s\b/g;
const RANDOM_ID = /\b(?=[a-z-]{0,40}\d)[\da-f-]{8,40}\b/g;

interface Step {
  call: ToolCall;
  /** The words of the tool's name. */
  tool: string;
  request: string;
  reply: string;
  failed: boolean;
}

/** Steps with one request and one reply. */
interface Run {
  steps: Step[];
  start: number;
  /** How much progress the turn had made at its latest step. */
  progress: number;
  /** Whether it began with the first such step of the turn. */
  isFirst: boolean;
}

function comparable(value: unknown): string {
  const text = canonicalJson(value).toLowerCase().replaceAll(/ +/g, ' ').replaceAll(' "', '"');
  const essential = text.replaceAll(INCIDENTAL, '');
  // If removing times and ids leaves nothing, as in a clock's reply, the time is the content, so keep it.
  return /^\{(?:"\w+":"")?\}$/.test(essential) ? text : essential;
}

function stepOf(call: ToolCall): Step {
  const tool = wordsOfName(call.name);
  const failed = hasFailed(call);
  const reply = comparable(call.result);
  const request = `${call.name} ${comparable(call.arguments)}`;
  // A new id is progress in a listing, but not in an error or when the same thing is created again.
  return { call, tool, request, failed, reply: failed || CREATES.test(tool) ? reply.replaceAll(RANDOM_ID, '') : reply };
}

function isPause({ tool, request }: Step): boolean {
  return PAUSES.test(tool) || /"sleep [\d.]+s?"/.test(request);
}

/** The longest run with no progress during it, and no new reply to its request after it. */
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
      run = { steps: [], start: index, progress, isFirst: !run };
      runs.set(key, run);
    }
    run.progress = progress;
    if (run.steps.push(step) >= limit) long.add(run);
  }
  const isStuck = ({ steps: run, start }: Run): boolean => {
    const { request, reply } = run[0]!;
    if (lastNews.get(request)! > start) return false;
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
