import { z } from 'zod';
import { skipped, type Outcome } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import type { CodeEvaluator } from '../definition.ts';
import { textsOf } from '../messages.ts';
import { plainWords } from '../metrics/words.ts';
import { fail, pass } from '../outcomes.ts';
import { PASS_OR_FAIL } from '../scales.ts';
import { openingLanguage, PHRASE_LANGUAGES } from './languages.ts';
import { anyOf, ownWords } from './patterns.ts';

/** Only the start of a message is read. The rest of a long one is usually pasted material. */
const OPENING = 600;
const MESSAGES_COMPARED = 4;
/** A shorter message does not count as a repeat, since "Yes, please go ahead" may be said twice in any conversation. */
const LEAST_REQUEST_WORDS = 4;
const ASSENT =
  /^\W*(?:yes|yeah|ok(?:ay)?|sure|thanks?|great|perfect|go (?:on|ahead)|continue|next|another|more|ja|oui|sí)\b|\b(?:another|one more|next one)\b/i;

const CORRECTS = anyOf(
  /\b(?:that|this|it)(?:'s| is| was)(?: still| just| completely| totally)? (?:not|n't) (?:what i|right|correct|true|my question|the (?:one|right|question)|it\b)|\b(?:that|this) isn't (?:what i|right|correct|true)|\bnot what i (?:asked|said|meant|wanted|need)/,
  /\b(?:that|this|you|your answer)(?:'s|'re| is| are)(?: still| just| all| completely| totally)? (?:wrong|incorrect|mistaken|false)|^\W*(?:wrong|incorrect)\b|^\W*no+\W+(?:no\b|i (?:said|meant|asked)|not (?:that|the)\b)/,
  /\bi (?:already|just) (?:told|said|gave|asked|provided|explained|answered|sent you|tried that|did that)|\bi(?:'ve| have) (?:already|just) (?:told|said|given|asked|provided|explained|tried that)|\bi told you|\b(?:as|like) i (?:already )?said|\bi (?:didn't|did not|never) (?:ask|say|said)\b|\bi asked (?:you )?for\b.*\bnot\b/,
  /\byou (?:\w+ly |still |just )?(?:misunderstood|misread|ignored|forgot|missed|got (?:\w+ ){1,2}wrong|made (?:a mistake|that up)|(?:didn't|did not|haven't|don't|do not) (?:answer|listen|read|understand|get it)|keep (?:\w+ing))|\byou(?:'re| are) not (?:listening|helping|understanding|answering)/,
  /\b(?:that|it|this) (?:didn't|did not|doesn't|does not) (?:help|answer|fix)|\b(?:that|it) (?:didn't|did not) work|\bstill (?:not working|(?:doesn't|does not|won't) work|broken|wrong|(?:getting )?the same (?:error|problem))|\b(?:getting|get|got) the same error|\bnothing (?:has )?(?:changed|happened)|\b(?:told|given|asked) you (?:\w+ )?(?:twice|\w+ times)|\bfor the (?:second|third|fourth|last|\w+th) time|\bhow many times (?:do|must|have) i/,
  /das (?:ist|stimmt) (?:falsch|nicht)\b|(?:schon|bereits) gesagt|nicht meine frage|dat (?:klopt niet|is fout|vroeg ik niet)|al gezegd|ce n'est pas ce que|c'est faux|déjà dit|no es lo que|ya te (?:lo )?dije|está mal|non è quello che|não foi isso|違います|そうじゃな|さっきも言|不对|不是这个|我已经说/,
);
/** These are about the agent whenever they are said. */
const COMPLAINS_OF_AGENT = anyOf(
  /\b(?:you(?:'re| are)(?: so| completely)?|this (?:bot|chat|assistant) is) (?:useless|stupid|no help|hopeless|the worst|an idiot)|\b(?:useless|stupid|dumb) (?:bot|assistant|machine|ai)\b/,
);
/** In a first message these are about what brought the user here, which is not the agent's doing. */
const COMPLAINS = anyOf(
  /(?<!\bnot |n't |\bno )\b(?:frustrat(?:ed|ing)|annoy(?:ed|ing)|ridiculous|unacceptable|useless(?! \w+s\b)|pointless|infuriating|fed up|disappoint(?:ed|ing)|unhelpful)\b|\bwast(?:e of|ing) (?:my )?time|\bnot (?:very |at all )?helpful|\bgoing (?:round |around )?in circles|\bmakes no sense|\bthanks for nothing|^\W*(?:once )?again[:,]|\bi(?:'m| am) asking (?:you )?(?:again|how|what|about|for)/,
  /\b(?:wtf|ffs|ugh+|damn it|bullshit|what the (?:hell|fuck)|are you (?:kidding|serious|even))\b|\bseriously\?|\b(?:terrible|awful|horrible|worst) (?:service|support|answer|experience)|^\W*(?:forget it|i give up)|\?!|\?{3}/,
  /\b(?:(?:speak|talk) (?:to|with)|get me|give me|i want|i need) (?:a |an |your )?(?:real |actual |live )?(?:human|person|manager|supervisor)\b/,
  /lächerlich|nutzlos|unverschämt|frustrierend|belachelijk|waardeloos|n'importe quoi|inadmissible|ridicule|ridículo|inútil|inaceptable|いい加減に|役に立たない|没用|太差/,
);
const CALM = pass("The user's message has no correction, repeated request or complaint.");

/** Nearly the same words, and the same numbers: "and order 18?" after "and order 17?" is a new request. */
function repeats(query: string, earlier: string[]): boolean {
  const words = new Set(plainWords(query));
  if (words.size < LEAST_REQUEST_WORDS || ASSENT.test(query)) return false;
  return earlier.some((text) => {
    const before = new Set(plainWords(text.slice(0, OPENING)));
    const [added, dropped] = [words.difference(before), before.difference(words)];
    // One word swapped for another asks about something else.
    const isSwap = added.size > 0 && dropped.size > 0;
    return !isSwap && added.size + dropped.size <= before.size / 3 && !added.values().some((word) => /\d/.test(word));
  });
}

function score({ query, history }: Turn): Outcome {
  const opening = query!.slice(0, OPENING);
  const said = ownWords(opening);
  if (COMPLAINS_OF_AGENT.test(said)) return fail('The user complains about the agent.');
  // Where an app keeps the history on the server, a correction is the only sign that there was one.
  if (CORRECTS.test(said)) return fail('The user corrects the agent, or says that its answer did not help.');
  if (history.some(({ role }) => role === 'assistant')) {
    if (COMPLAINS.test(said)) return fail('The user complains, or asks for a person.');
    const earlier = textsOf(history.filter(({ role }) => role === 'user').slice(-MESSAGES_COMPARED), 'user');
    if (query!.length <= OPENING && repeats(opening, earlier)) return fail('The user repeats an earlier request.');
  }
  return PHRASE_LANGUAGES.has(openingLanguage(opening) ?? 'en')
    ? CALM
    : skipped('missing_input', 'The message is in a language whose complaints this check does not know.');
}

export const userFrustration: CodeEvaluator = {
  name: 'user_frustration',
  version: '1',
  summary: "The user's message does not correct the agent, repeat an earlier request or complain.",
  inputs: { required: ['query'], optional: [] },
  levels: ['turn'],
  scale: PASS_OR_FAIL,
  parameters: z.strictObject({}),
  prepare: () => score,
};
