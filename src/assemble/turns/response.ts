import type { AnswerRule } from '../../model/answer-source.ts';
import { textOf } from '../messages/parts.ts';
import { readScratchpad } from '../messages/scratchpad.ts';
import { objectIn } from '../messages/values.ts';
import type { Content } from '../content.ts';
import { finalText, type Call } from './call.ts';
import { answerInOutputTool, answerInToolSpan, outputToolSpan } from './output-tools.ts';
import { isProse } from './side-calls.ts';
import type { Group, Thread } from './threads.ts';

export interface Answer {
  text: string;
  rule: AnswerRule;
}

/** The frames of a streamed reply, as server-sent events or in the data stream of Vercel's AI SDK. */
const STREAM_FRAMES =
  /^(?:(?:event|id|retry): ?\S*\r?\n)*data:.*(?:\r?\n\r?\n(?:data|event|id):|[}\]]$)|^[0-9a-k]:["{[].*\n[0-9a-k]:["{[]/;

/** The result that an agent or chain span states. */
export function frameText(frame: Content | undefined): string | null {
  const text = frame && finalText(frame.reading.output)?.trim();
  if (!text || STREAM_FRAMES.test(text)) return null;
  const scratchpad = readScratchpad(text, () => false);
  return scratchpad ? (scratchpad.answer ?? null) : text;
}

/** The answer as inferred from the model calls alone. */
function inferredAnswer({ last }: Thread, frame: Content | undefined, { others }: Group): Answer | null {
  if (last.answer !== null) return { text: last.answer, rule: last.reading.scratchpad ? 'scratchpad' : 'last_call' };
  if (!last.wantsTools) return null;
  const span = outputToolSpan(others, last.content);
  if (span?.reading.failed || frame?.reading.failed || last.place.scope.hasFailed) return null;
  const text = answerInOutputTool(last, frame?.reading.resultTexts) ?? (span && answerInToolSpan(span));
  return text === undefined ? null : { text, rule: 'output_tool' };
}

const PRINTED = /^[[{]|^\w+\(/;
const CUT_MARK = /\s*(\.\.\.|…)?\s*([[(<][^\n]{0,30}truncated[^\n]{0,30})?$/i;
/** What stands before a text that a framework took out of a longer reply: a label, a tag, a quote or a line break. */
const BEFORE_EXTRACT = /[:\n"'>(*]\s*$/;

/** Whether to take the span's text (`shown`) as the answer, instead of the model's own text (`said`). */
function isBelieved(shown: string, { reading, kind }: Content, said: string, threads: Thread[]): boolean {
  const others = threads.flatMap(({ last }) => last.answer?.trim() || []).filter((text) => text !== said);
  if (PRINTED.test(shown) || others.includes(shown)) return false;
  // A span may keep only the start of a long text.
  if (said.startsWith(shown.slice(0, -80) + shown.slice(-80).replace(CUT_MARK, ''))) return false;
  // A structured answer that the span returns whole is more than its one field.
  const fields = Object.values(objectIn(said)).filter((value) => typeof value === 'string');
  if (fields.length > 0 && fields.every((text) => reading.resultTexts?.includes(text))) return false;
  const at = said.lastIndexOf(shown);
  if (at >= 0) return BEFORE_EXTRACT.test(said.slice(Math.max(0, at - 20), at));
  // An agent's output may add preambles before the answer, which do not count. Text added after it did reach the user.
  if (shown.includes(said))
    return !!reading.bareOutput && shown.startsWith(said) && !others.some((text) => shown.endsWith(text));
  if (kind === 'agent') return !reading.output!.some(({ parts }) => textOf(parts).trim() === said);
  // A function may return a status or an id in place of the answer.
  return !reading.bareOutput || isProse(shown);
}

function endsInPreamble(shown: string, { reading }: Call): boolean {
  const preamble = textOf(reading.output?.at(-1)?.parts ?? []).trim();
  return preamble !== '' && shown.endsWith(preamble);
}

/** The result that `frame` states wins over the last call's text, unless it is only a damaged copy of that text. */
export function answerOf(thread: Thread, frame: Content | undefined, group: Group): Answer | null {
  const { last } = thread;
  const inferred = inferredAnswer(thread, frame, group);
  const shown = frameText(frame);
  if (shown === null || last.reading.failed) return inferred;
  const said = inferred?.text.trim();
  if (said === shown) return { text: inferred!.text, rule: 'enclosing_span' };
  if (frame === last.content) return inferred;
  const stated: Answer = { text: shown, rule: 'enclosing_span' };
  const isWholeResult = frame!.kind === 'agent' || !frame!.reading.bareOutput;
  // The span's result wins over an output tool's raw arguments, and over a sub-agent's report to its caller.
  const isSubAgent =
    frame!.kind === 'agent' && last.place.nearestAgent !== frame && !!said?.includes(shown) && !said.startsWith(shown);
  if ((inferred?.rule === 'output_tool' || isSubAgent) && isWholeResult && !endsInPreamble(shown, last)) return stated;
  if (said) return isBelieved(shown, frame!, said, group.threads) ? stated : inferred;
  return !endsInPreamble(shown, last) && (isWholeResult || isProse(shown)) ? stated : inferred;
}
