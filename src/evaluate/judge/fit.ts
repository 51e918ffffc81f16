import { fairShare } from '../../model/fair-share.ts';
import type { Passage } from './fence.ts';
import { cutMiddle, estimateTokens } from './shorten.ts';

/** A passage cut to less than this says nothing, so whole passages are left out instead. */
const SMALLEST_PASSAGE_TOKENS = 60;
/** The start and end of a result still show whether the call worked. */
const SMALLEST_RESULT_TOKENS = 36;
const TAG_TOKENS = 6;
const GAP_TOKENS = 12;
/** For the note of how much was cut. */
const CUT_TOKENS = 7;
/** The start of a result that reports an error, which many tools do without failing their span. */
const ERROR_TEXT = /^[^]{0,100}?(?:\b(?:error|exception|traceback|failed)\b(?!"?:\s*(?:null|false|0|"")))/i;

export const sizeOf = ({ text }: Passage): number => estimateTokens(text) + TAG_TOKENS;
const isResult = ({ tag }: Passage): boolean => tag === 'tool_result';
const totalOf = (sizes: number[]): number => sizes.reduce((sum, size) => sum + size, 0);
const smallestOf = (passage: Passage): number =>
  Math.min(sizeOf(passage), isResult(passage) ? SMALLEST_RESULT_TOKENS : SMALLEST_PASSAGE_TOKENS);

/** The calls that a judge of an agent most needs to see: those that failed, with their results, and those repeated. */
function essentialOf(passages: Passage[]): Set<Passage> {
  const calls = passages.filter(({ tag }) => tag === 'tool_call');
  const repeats = [...Map.groupBy(calls, ({ text }) => text).values()].filter(({ length }) => length > 1);
  const essential = new Set(repeats.flat());
  // Results follow their calls in order, also where several calls were made at once.
  let unanswered: Passage[] = [];
  for (const [index, passage] of passages.entries()) {
    if (passage.tag === 'tool_call') {
      if (passages[index - 1]?.tag !== 'tool_call') unanswered = [];
      unanswered.push(passage);
    }
    const call = isResult(passage) ? unanswered.shift() : undefined;
    if (passage.failed || (isResult(passage) && ERROR_TEXT.test(passage.text)))
      essential.add(passage).add(call ?? passage);
  }
  return essential;
}

/** Leaves out passages from the middle until the rest fit at their smallest. Essential ones go last of all. */
function dropPassages(passages: Passage[], room: number): Passage[] {
  if (totalOf(passages.map(smallestOf)) <= room) return passages;
  const essential = essentialOf(passages);
  // Three passages from the end are kept for each one from the start, since the end leads to the answer.
  const distance = (index: number): number => Math.min(3 * index, passages.length - 1 - index);
  const rank = (index: number): number => distance(index) - (essential.has(passages[index]!) ? passages.length : 0);
  const kept = new Set<number>();
  let left = room - GAP_TOKENS;
  for (const index of [...passages.keys()].toSorted((a, b) => rank(a) - rank(b))) {
    const gapsAdded = 1 - Number(kept.has(index - 1)) - Number(kept.has(index + 1));
    left -= smallestOf(passages[index]!) + gapsAdded * GAP_TOKENS;
    if (left < 0 && kept.size > 0) break;
    kept.add(index);
  }
  let omitted = 0;
  return passages.flatMap((passage, index): Passage[] => {
    omitted = kept.has(index) ? 0 : omitted + 1;
    if (omitted === 0) return [passage];
    const endsGap = kept.has(index + 1) || index === passages.length - 1;
    return endsGap ? [{ tag: 'data', text: `[${omitted} items omitted]` }] : [];
  });
}

/** Makes passages fit `room`: first by cutting tool results, then other long passages, and only then by leaving some out. */
export function fit(passages: Passage[], room: number): Passage[] {
  const kept = dropPassages(passages, room);
  const results = kept.filter(isResult);
  const otherSizes = kept.filter((passage) => !isResult(passage)).map(sizeOf);
  const resultShare = Math.max(fairShare(results.map(sizeOf), room - totalOf(otherSizes)), SMALLEST_RESULT_TOKENS);
  const resultsSize = totalOf(results.map((passage) => Math.min(sizeOf(passage), resultShare)));
  const otherShare = Math.max(fairShare(otherSizes, room - resultsSize), SMALLEST_PASSAGE_TOKENS);
  return kept.map((passage) => {
    const share = isResult(passage) ? resultShare : otherShare;
    return sizeOf(passage) <= share
      ? passage
      : { ...passage, text: cutMiddle(passage.text, share - TAG_TOKENS - CUT_TOKENS) };
  });
}
