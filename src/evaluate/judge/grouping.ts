import { isDeepStrictEqual } from 'node:util';
import { referenceList } from '../../model/row-values.ts';
import type { Turn } from '../../model/turn.ts';
import { asText } from '../template.ts';
import { passagesOf, type Material } from './material.ts';
import type { Question } from './question.ts';

/** Azure allows a schema 100 properties, and a question takes up to four. */
const MOST_QUESTIONS = 24;

export interface Asked {
  question: Question;
  /** The turn, with the asking evaluator's mapping applied. */
  turn: Turn;
  model: string;
  /** Only questions of the same party share a call. */
  party: unknown;
}

export interface Call<Member extends Asked> {
  members: Member[];
  /** Without repeats: two evaluators may ask the same. */
  questions: Question[];
  material: Material;
}

/** The reference answer would sway any judge, so it is hidden from every question that does not need it. */
function mustNotSee({ sees, hidden = [] }: Question, other: Question): boolean {
  return other.sees.some((section) => hidden.includes(section) || (section === 'reference' && !sees.includes(section)));
}

/**
 * Two questions can share a call only if their mappings give the same text in every section that either sees. A context
 * that only one of them needs may differ.
 */
function mappingsAgree(a: Asked, b: Asked, references: string[]): boolean {
  return [...new Set([...a.question.sees, ...b.question.sees])].every((section) => {
    if (isDeepStrictEqual(passagesOf(section, a.turn), passagesOf(section, b.turn))) return true;
    const seeing = [a, b].filter(({ question }) => question.sees.includes(section));
    if (section !== 'context' || seeing.length > 1) return false;
    return seeing[0]!.turn.context.every((text) => references.every((reference) => !text.includes(reference)));
  });
}

function canJoin(call: Call<Asked>, asked: Asked, references: string[]): boolean {
  const first = call.members[0]!;
  const { question, turn } = asked;
  if (first.model !== asked.model || first.party !== asked.party) return false;
  if (call.questions.some((other) => mustNotSee(question, other) || mustNotSee(other, question))) return false;
  const namesake = call.questions.find(({ key }) => key === question.key);
  if (namesake ? !isDeepStrictEqual(namesake, question) : call.questions.length >= MOST_QUESTIONS) return false;
  return call.members.every((other) => other.turn === turn || mappingsAgree(asked, other, references));
}

/** Groups the questions into as few calls as possible. */
export function groupIntoCalls<Member extends Asked>(all: Member[]): Call<Member>[] {
  const calls: Call<Member>[] = [];
  const references = [
    ...new Set(
      all.flatMap(({ turn: { fields } }) => referenceList(fields.ground_truth) ?? asText(fields.ground_truth)),
    ),
  ].filter(Boolean);
  for (const asked of all) {
    let call = calls.find((candidate) => canJoin(candidate, asked, references));
    if (!call) calls.push((call = { members: [], questions: [], material: new Map() }));
    call.members.push(asked);
    if (call.questions.every(({ key }) => key !== asked.question.key)) call.questions.push(asked.question);
    for (const section of asked.question.sees) {
      if (!call.material.has(section)) call.material.set(section, passagesOf(section, asked.turn));
    }
  }
  return calls;
}
