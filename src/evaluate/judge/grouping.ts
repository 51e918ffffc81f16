import { isDeepStrictEqual } from 'node:util';
import type { Turn } from '../../model/turn.ts';
import { passagesOf, type Material } from './material.ts';
import type { Question } from './question.ts';

/** Azure allows a schema 100 properties, and a question takes up to four. */
const MOST_QUESTIONS = 24;

export interface Asked {
  question: Question;
  /** As the asking evaluator's mapping shows it. */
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

/**
 * The reference answer would tell any other judge what is true, and what the agent did would sway a judge of what it
 * was given. So questions share a call only where they agree on seeing these two.
 */
function sight({ sees }: Question): string {
  return `${sees.includes('reference')} ${sees.includes('response') || sees.includes('steps')}`;
}

function canJoin(call: Call<Asked>, asked: Asked): boolean {
  const first = call.members[0]!;
  const { question, turn } = asked;
  if (first.model !== asked.model || first.party !== asked.party || sight(first.question) !== sight(question)) {
    return false;
  }
  const namesake = call.questions.find(({ key }) => key === question.key);
  if (namesake ? !isDeepStrictEqual(namesake, question) : call.questions.length >= MOST_QUESTIONS) return false;
  // Mappings can give two evaluators different texts under one name.
  return call.members.every(
    (other) =>
      other.turn === turn ||
      [...question.sees, ...other.question.sees].every((section) => {
        const [mine, theirs] = [passagesOf(section, turn), passagesOf(section, other.turn)];
        const isShared = question.sees.includes(section) && other.question.sees.includes(section);
        return !isShared || isDeepStrictEqual(mine, theirs);
      }),
  );
}

/** As few calls as will do. */
export function groupIntoCalls<Member extends Asked>(all: Member[]): Call<Member>[] {
  const calls: Call<Member>[] = [];
  for (const asked of all) {
    let call = calls.find((candidate) => canJoin(candidate, asked));
    if (!call) calls.push((call = { members: [], questions: [], material: new Map() }));
    call.members.push(asked);
    if (call.questions.every(({ key }) => key !== asked.question.key)) call.questions.push(asked.question);
    for (const section of asked.question.sees) {
      if (!call.material.has(section)) call.material.set(section, passagesOf(section, asked.turn));
    }
  }
  return calls;
}
