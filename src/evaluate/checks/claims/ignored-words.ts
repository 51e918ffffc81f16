// The words of an answer that are not looked up in its sources.
import { FUNCTION_WORDS } from '../../../model/language.ts';
import { hashesOf } from '../../../model/terms.ts';

/** Words with which an answer speaks of its sources, and which say nothing about the world. */
const ABOUT_SOURCES = `passage passages article context document documents source sources text summary information based
  according provided given mentioned mentions stated states following follows answer question step steps`;

/** Words that any retelling brings in, and that carry no fact by themselves. */
const GENERAL = `various several certain specific specifically particular particularly general generally typically usually often
  important essential crucial key main significant significantly potential potentially possible likely different additional
  further overall ultimately currently recently previously initially eventually subsequently simply directly properly
  explicitly mention note noted suggests suggest suggested indicates indicating highlights highlighting highlighted discusses
  discussed describes described explains explained emphasizes reports reported reportedly says said saying states stating
  argue argues believes believe claims shows shown provides provide providing offers offer involves involve involving
  involved ensure ensuring allows allow allowing helps help make makes making made use used using uses get gets take takes
  need needs needed way ways thing things one ones people person individuals individual others author details detailed
  example examples like well due despite regarding related various among along around across against towards toward
  whether either another every now still even already again once next first second lastly instead rather thus hence
  meanwhile result resulting led lead leading leads recommended refer known called considered process method methods
  factors situation incident issue issues concerns range variety number type types`;

/** These can name a topic, as in "not working" or "log out", but say little about whether a claim is supported. */
const SMALL_WORDS = `than onto over under between through during without within up down out off shall must not no nor its whom
  whose while too only both each such other more most many few own same until since though although however therefore
  additionally furthermore moreover finally including include includes`;

const IGNORED = new Map(
  Object.entries(FUNCTION_WORDS).map(([language, words]) => [
    language,
    new Set(hashesOf(`${words} ${ABOUT_SOURCES} ${GENERAL} ${SMALL_WORDS}`)),
  ]),
);

export function ignoredWords(language: string | undefined): Set<number> {
  return IGNORED.get(language ?? 'en') ?? IGNORED.get('en')!;
}
