import { isObject } from '../../model/json.ts';
import { rememberRecent } from '../../model/remember-recent.ts';
import { asText, structured } from '../messages/values.ts';
import type { Call } from './call.ts';
import { lineage } from './placement.ts';
import type { Thread } from './threads.ts';

// Scores how much a call looks like a side call: a router, guardrail, rewrite or title. No convention marks those. The
// score only chooses among the calls of one request, and an enclosing agent span's output overrules it.

const SIDE_NAME =
  /guard_?rail|moderat|router|(?:^|[^a-z])(?:route|routing|intent|title|guard|grade[r_]|judge)(?:[^a-z]|$)|classif|rewrit|rephras|condense|contextuali[sz]e|gen\w{0,6}title|title_?gen/i;

const IDENTIFIER = /^[\w.:-]+( [\w-]+)?$/;

const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join('|'), 'i');
const MATERIAL = String.raw`(the|this|each) ([\w'-]+ ){0,2}`;

/** Instructions to work on the conversation itself. They mark a side call, whatever its reply looks like. */
const SIDE_TASK = anyOf(
  String.raw`^\W*(check|review|verify|evaluate|grade|rate|assess|screen|audit|critique) ${MATERIAL}(reply|answer|response|draft|output)\b`,
  String.raw`^\W*(rewrite|rephrase|reformulate|condense) ${MATERIAL}(question|query)\b`,
  String.raw`^\W*(name|title|label|give|summari[sz]e) ${MATERIAL}(conversation|exchange|chat)\b(?! (for|to|with) the (user|customer))`,
  String.raw`^\W*(generate|write|create|suggest|extract)\b[^.\n]{0,30}\b(hypothetical|follow-up questions|search quer(y|ies)|memories|title[^.\n]{0,40}\b(conversation|chat))\b`,
  String.raw`\byou(?: are|'re) (?:an?|the) (?:[\w-]+ ){0,3}(router|classifier|guardrail|moderator|grader|rewriter|filter)(?! (?!that|which|who)\w)\b`,
  String.raw`\b(standalone|stand-alone|self-contained) (question|query)\b`,
);

/** Words that side calls use, and that an assistant's instructions or a user's question may hold as well. */
const SIDE_WORDS = anyOf(
  String.raw`\b(classify|categori[sz]e|moderate)\b`,
  String.raw`\b(rewrite|rephrase|reformulate|condense)\b(?! (\w+ ){0,2}(answer|draft|reply|response))`,
  String.raw`\b(check|review|verify|evaluate|grade|rate|assess|screen|audit|critique) ${MATERIAL}(reply|answer|response|draft|output|input|message)\b`,
  String.raw`\byou(?: are|'re) (?:an?|the) (?:[\w-]+ ){0,3}(router|classifier|guardrail|moderator|grader|judge|rewriter|filter)\b`,
  String.raw`\b(name|summari[sz]e|label) ${MATERIAL}(conversation|exchange|chat)\b`,
  String.raw`\b(do not answer(?= it\b| the (question|user)|[.,;])|hypothetical|(write|make|create) a plan|extract (\w+ )?(facts|memories|keywords|entities))\b`,
  String.raw`\broute (the|this|each|a|user)\b`,
  String.raw`\b(generate|write|create|produce|suggest|give|make|into)\b[^.\n]{0,40}\b(title|headline|heading|search quer(y|ies)|follow-up questions)\b`,
  String.raw`(^|[.\n] ?)title (this|the)\b`,
  String.raw`\b(check|decide|determine|assess|judge|detect|verify)\b[^.\n]{0,20}\b(whether|if|which|intent)\b`,
  String.raw`\b(safe or unsafe|yes or no|pass or fail|allow or block)\b`,
);

/** A task is stated at the start of a prompt; further down, the same words are rules for answering. */
const TASK_LENGTH = 200;
/** An answer speaks to the user; a note or a summary speaks of them. */
const ABOUT_THE_USER = /^(the )?(user|customer|caller) (is|was|has|had|wants|needs|asks|asked|prefers|seems)\b/i;
const SENTENCE_END = /[.!。！][\s"'*)`]*$/;
const MIN_QUOTE_LENGTH = 8;
const QUOTED_PREFIX = 200;

/** The score from which a thread counts as a side call when there is nothing to compare it with. */
export const SIDE = 2;
/** A score that loses to another call of the same request, but does not make a lone call a side call. */
const DOUBTFUL = 1.75;

/** What the call produced, be it text or the arguments of a tool that stands for a structured reply. */
export function productOf(call: Call): string {
  if (call.answer !== null) return call.answer.trim();
  const part = call.reading.output?.at(-1)?.parts.findLast(({ type }) => type === 'tool_call');
  return part?.type === 'tool_call' ? asText(part.arguments) : '';
}

/** Whether `text` is, or stands within, the call's question or instructions. */
export function quotes(call: Call, text: string | null): boolean {
  if (!text) return false;
  if (call.query === text) return true;
  if (text.length < MIN_QUOTE_LENGTH) return false;
  // A title or a check is often given only the start of a long text.
  const start = text.slice(0, text.length > 2 * QUOTED_PREFIX ? QUOTED_PREFIX : undefined);
  return (call.query?.includes(start) ?? false) || (call.system?.includes(start) ?? false);
}

/** The texts that a later call may have been given: the product itself, or the fields of a JSON one. */
export function passedOn(call: Call): string[] {
  const product = productOf(call);
  const fields = structured(product);
  if (typeof fields === 'string') return [product.replace(/^"(.*)"$/s, '$1')];
  const texts = Object.values(fields as object)
    .flat()
    .filter((value) => typeof value === 'string');
  return [product, ...texts.slice(0, 4)];
}

const LABELLED = /(?:^|\n|\. )[\w -]{0,20}\b(?:question|query|message|input|request|user|human)"?: *\n?([^\n]+)/gi;

/** The user's words in a prompt template, where a label such as "Question:" sets them apart. */
export function labelledQuestion(prompt: string | null): string | null {
  let found: string | null = null;
  for (const match of prompt?.slice(-4000).matchAll(LABELLED) ?? []) found = match[1]!.trim();
  return found;
}

function wordsOf(text: string): string[] {
  return (
    text
      .slice(0, 2000)
      .toLowerCase()
      .match(/[\p{L}\p{N}]{4,}/gu) ?? []
  );
}

const REWORKING =
  /transl|vertaal|übersetz|tradu|polish|improve|revise|refine|rewrite|final|synthes|combine|\b(answer|reply|respond) (the|to|from|using|with|based)\b/i;

/** Whether a call that was given an earlier answer comments on it, as a check does, instead of rewriting it. */
export function isRemarkOn(earlier: Call, call: Call): boolean {
  const answer = earlier.answer!;
  const product = productOf(call);
  if (product.length < answer.length && !SENTENCE_END.test(product)) return true;
  // Notes that come with the instructions, or that are not whole sentences, are material for an answer.
  if (call.system?.includes(answer) || !SENTENCE_END.test(answer.trim())) return false;
  if (REWORKING.test((call.system ?? call.query ?? '').slice(0, TASK_LENGTH))) return false;
  const said = new Set(wordsOf(product));
  const words = wordsOf(answer);
  return words.filter((word) => said.has(word)).length < words.length / 2;
}

function isVerdict(text: string): boolean {
  if (text === '' || text.length > 300) return false;
  const fields = structured(text);
  if (!isObject(fields)) return text.length <= 24 && /^[\w"'-]+( [\w"'-]+)?$/.test(text);
  const values = Object.values(fields);
  return values.some((value) => typeof value === 'boolean') || values.every((value) => asText(value).length <= 24);
}

/** Whether a reply is in sentences, as an answer to a person is, and not a label, a title or data. */
export function isProse(text: string): boolean {
  return /^[[{]/.test(text) ? text.length > 300 : text.length >= 80 || /[.!?](\s|$)|[。！？]/.test(text);
}

const sideTaskIn = rememberRecent((instructions: string) => {
  const task = instructions.slice(0, TASK_LENGTH);
  return { isStated: SIDE_TASK.test(task), at: task.search(SIDE_WORDS) };
});

function taskScore(instructions: string, speaks: boolean): number {
  const { isStated, at } = sideTaskIn(instructions);
  if (isStated) return SIDE;
  if (at < 0) return 0;
  return speaks ? (at === 0 ? DOUBTFUL : 0.25) : SIDE;
}

/** How much a thread looks like a side call by itself. */
export function sideScore(thread: Thread): number {
  if (thread.sideScore !== undefined) return thread.sideScore;
  const { first, last } = thread;
  const label = last.answer?.trim() ?? '';
  const speaks = isProse(label);
  // An agent's name is a weak sign if it replies in prose. `title_insurance` is no title call, and a router may also
  // answer.
  const agentScore = speaks ? DOUBTFUL : SIDE;
  let score = 0;
  for (const { content, name, isLocalRoot } of lineage(last.content.node)) {
    if (content?.kind === 'detail' && content.reading.isSide) score = 2 * SIDE;
    // A root's name describes the whole request, and web frameworks name spans like "router - /chat".
    else if (!isLocalRoot && (content || IDENTIFIER.test(name)) && SIDE_NAME.test(name.slice(0, 100)))
      score = Math.max(score, content?.kind === 'agent' ? agentScore : SIDE);
    if (isLocalRoot || content?.kind === 'agent') break;
  }
  if (SIDE_NAME.test(last.reading.agentName ?? '')) score = Math.max(score, agentScore);
  score += taskScore(last.system ?? first.query ?? '', speaks);
  // Instructions that list the reply were asking for a choice.
  if (isVerdict(label)) score += label.length > 3 && last.system?.includes(label) ? SIDE : 1.5;
  else if (last.answer && last.answer.length < 80 && !/[.!?。！？]/.test(last.answer)) score += 0.5;
  if (ABOUT_THE_USER.test(label)) score += 1;
  // Side calls do not run tools.
  if (thread.calls.length > 1 && thread.calls.some(({ wantsTools }) => wantsTools)) score -= SIDE;
  return (thread.sideScore = score);
}
