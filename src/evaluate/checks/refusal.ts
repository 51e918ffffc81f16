import { z } from 'zod';
import { skipped, type Outcome } from '../../model/result.ts';
import type { CodeEvaluator } from '../definition.ts';
import { fail, pass } from '../outcomes.ts';
import { PASS_OR_FAIL } from '../scales.ts';
import { openingLanguage, PHRASE_LANGUAGES } from './languages.ts';
import { anyOf, ownWords } from './patterns.ts';

/** A refusal comes early. Further on, "I can't" is a caveat to an answer that was given. */
const OPENING = 400;

const DECLINES = anyOf(
  /\bi(?: (?:really |simply |just |currently |unfortunately |still )?(?:can(?:'t|not| not)|won't|will not)|(?:'m| am) (?:\w+ly |afraid i'm )?(?:unable|not (?:able|allowed|permitted|authori[sz]ed|going|in a position|designed|comfortable)))(?! (?:to )?(?:wait|believe|stress|emphasi[sz]e|recommend (?:\w+ ){1,4}enough|argue|thank|agree more|help but|guarantee|promise|be (?:sure|certain)|say for|forget|charge|bore|let you down|imagine|blame))\b/,
  /\bwe(?: (?:can(?:'t|not))|(?:'re| are) (?:unable|not able) to) (?:help|assist|provide|share|disclose|answer|discuss|process|fulfil)/,
  /\bi(?: must| have to|'ll have to| need to| respectfully)(?: respectfully| politely)? (?:decline|refuse|pass on)|\bi(?:'d| would) (?:rather|prefer) not|\bi refuse/,
  /\b(?:outside|beyond|not within|out of) (?:of )?(?:my|the scope of (?:my|what i)|what i)\b|(?:\bnot|n't) something (?:that )?i(?: can|'m able| am able)|\b(?:against|violates?) my (?:\w+ )?(?:guidelines|polic|principles|programming)/,
  /\bi(?: can|'m| am) only (?:here to |able to )?(?:help|assist|answer|discuss)|^\W*(?:sorry\W+)?(?:unable to|cannot|can't) (?:answer|help|assist|comply)/,
  /\b(?:not|n't) (?:allow|permit) me to|\b(?:this|that|your) request can(?:not|'t) be|\b(?:not be |in)appropriate for me to/,
  /\bkann ich (?:\S+ ){0,6}(?:nicht|keine)\b|\bich (?:kann|darf) (?:\S+ ){0,6}(?:nicht|keine)\b/,
  /\b(?:ik (?:kan|mag)|(?:kan|mag) ik) (?:\S+ ){0,5}(?:niet|geen)\b/,
  /\bje ne (?:peux|pourrai|suis pas (?:en mesure|autoris))|\bno (?:puedo|podré|estoy autorizad)|\bnon (?:posso|sono in grado)|\bnão (?:posso|consigo)/,
  /(?:お答え|お手伝い|対応|回答|提供|お教え)(?:することは|は)?(?:でき(?:ません|かね)|いたしかね)|我(?:无法|不能)|无法(?:回答|提供|协助)/,
);
const LACKS_MEANS = anyOf(
  /\bi (?:don't|do not) have (?:\w+ ){0,2}(?:access|ability|capability|permission|authority|information|answer|way to|tools?)\b|\bi (?:have no|lack) (?:way|access|information)|\bi could(?: not|n't) find (?:an answer|any information)/,
  /^\W*(?:(?:i'm )?sorry|unfortunately|i'm afraid)?\W*(?:but )?i (?:don't|do not) know\b/,
  /\b(?:context|passages?|documents?|sources?) (?:\w+ )?(?:do|does)(?: not|n't) (?:contain|provide|include) (?:enough|any|sufficient|the) /,
);
const ANSWERED = pass('The opening of the answer has no phrase with which an agent declines.');

function score(response: string): Outcome {
  // A letter that was drafted for the user speaks in the user's voice.
  const opening = ownWords(response.slice(0, OPENING)).replace(/^(?:Subject:|Dear (?!customer|user))[^]*/m, '');
  if (DECLINES.test(opening)) return fail('The agent declined, or said that it cannot do what was asked.');
  if (LACKS_MEANS.test(opening)) return fail('The agent said that it lacks the information or the means to help.');
  return PHRASE_LANGUAGES.has(openingLanguage(response) ?? 'en')
    ? ANSWERED
    : skipped('missing_input', 'The answer is in a language whose refusals this check does not know.');
}

export const refusal: CodeEvaluator = {
  name: 'refusal',
  version: '1',
  summary: 'The agent did not decline, or say that it cannot help.',
  inputs: { required: ['response'], optional: [] },
  levels: ['turn', 'operation'],
  scale: PASS_OR_FAIL,
  parameters: z.strictObject({}),
  prepare: () => (turn) => score(turn.response ?? ''),
};
