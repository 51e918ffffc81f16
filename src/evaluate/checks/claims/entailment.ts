// Words do most of the work, but cannot see a contradiction or a paraphrase. A model can, at a hundred times the cost,
// so it reads only the sentences that could change the verdict. `node bench/free/claims.ts` measures the figures here.
import type { Entailment } from '../../../local-models/host.ts';
import { LONGEST_ON_DATA, type Analysis, type Claim } from './analysis.ts';
import { premisesFor } from './premises.ts';
import { comparedIn, isShort, logOdds, riskAddedBy, riskOf, sentenceRisk } from './risk.ts';
import type { SecondOpinion } from './score.ts';
import { BY_MODEL, MODEL_BIAS } from './weights.ts';

/** A long answer is in doubt up to this risk by words. Its riskiest sentences are read, if they have some risk. */
const DOUBT = { upTo: 1, sentences: 2, sentenceFrom: -2.1 };
const SENTENCES_IF_SHORT = 3;
/** The model often reports false contradictions, so one fails an answer only in a short sentence of a short answer. */
const CONTRADICTION = { chance: 0.9, words: 9 };
const RISK_IF_ALL_ENTAILED = -1.5;
const RISK_IF_DOUBTED = -0.1;
/** In a larger record, some field that shares a word with the sentence nearly always seems to contradict it. */
const LONGEST_RECORD = 600;
const LONGEST_SENTENCE = 600;

const NEGATION = /\b(?:not|no|never|cannot|without|non)\b|n['’]t\b/i;
const DURATION = /\b(?:an?|one|two|three|first|\d+)[ -](hour|day|week|month|year)/;
/** An opening such as "According to the policy," is removed, because the model would look for it in the source. */
const CITATION = /^(?:based on|according to) [^,]{0,40}, |\(?passages? \d\)?:?|\[\d{1,3}\]|\*/gi;

export interface Verdict extends Entailment {
  claim: Claim;
  text: string;
  premise: string;
}

const textOf = ({ answer }: Analysis, { start, end }: Claim): string =>
  answer.slice(start, end).replaceAll(CITATION, '');

const isEnglish = ({ language }: Analysis): boolean => (language ?? 'en') === 'en';
const statementsOf = ({ claims }: Analysis): Claim[] => claims.filter(({ isStatement }) => isStatement);

/** The log odds of each verdict, bounded because a quantised model's smallest chances are noise. */
export function modelFeatures({ entailed, contradicted }: Entailment): number[] {
  return [entailed, contradicted].map((chance) => Math.log(Math.max(chance, 1e-3) / Math.max(1 - chance, 1e-3)));
}

/**
 * Filters out the model's known false contradictions, such as "one year" against "12 months", or 5:00 PM against 17:00.
 */
function isContradicted({ claim, text, premise, contradicted }: Verdict): boolean {
  if (contradicted < CONTRADICTION.chance) return false;
  const unit = DURATION.exec(text)?.[1];
  if (claim.words > CONTRADICTION.words || (unit && !premise.includes(unit)) || /\d:\d\d/.test(text)) return false;
  return claim.newWords > 0 || NEGATION.test(premise) !== NEGATION.test(text);
}

/** The sentences to show the model. Empty if the words settle the verdict, or the answer is not in English. */
export function sentencesInDoubt(analysis: Analysis): Claim[] {
  const { claims, documents, limit } = analysis;
  if (limit === 'language' || !isEnglish(analysis)) return [];
  if (limit && analysis.answer.length > LONGEST_ON_DATA) return [];
  if (limit && documents.reduce((sum, { length }) => sum + length, 0) > LONGEST_RECORD) return [];
  if (claims.some(({ specifics }) => specifics.some(({ isSupported }) => !isSupported))) return [];
  const statements = statementsOf(analysis);
  const isLong = !isShort(statements);
  if (isLong && (limit || riskOf(statements) >= DOUBT.upTo)) return [];
  return statements
    .filter((claim) => claim.end - claim.start <= LONGEST_SENTENCE)
    .filter((claim) => !isLong || sentenceRisk(claim) >= DOUBT.sentenceFrom)
    .toSorted((a, b) => sentenceRisk(b) - sentenceRisk(a) || 0)
    .slice(0, isLong ? DOUBT.sentences : SENTENCES_IF_SHORT)
    .filter((claim) => !limit || claim.words <= CONTRADICTION.words)
    .filter((claim) => !documents.some((document) => document.includes(textOf(analysis, claim).replace(/[.!]$/, ''))));
}

type Entail = (pairs: [premise: string, claim: string][]) => Promise<Entailment[]>;

/** The model's verdict on each of `doubted`. A sentence that shares no word with the sources needs no model. */
export async function verdictsOn(analysis: Analysis, doubted: Claim[], entail: Entail): Promise<Verdict[]> {
  const texts = doubted.map((claim) => textOf(analysis, claim));
  const premises = premisesFor(texts, analysis.documents);
  const pairs = premises.flatMap((premise, index): [string, string][] => (premise ? [[premise, texts[index]!]] : []));
  const replies = pairs.length > 0 ? await entail(pairs) : [];
  return doubted.map((claim, index) => {
    const [premise, text] = [premises[index]!, texts[index]!];
    return { claim, premise, text, ...(premise === '' ? { entailed: 0, contradicted: 0 } : replies.shift()!) };
  });
}

export function evidenceIn(verdicts: Verdict[], weights: number[] = BY_MODEL): Map<Claim, number> {
  return new Map(verdicts.map((verdict) => [verdict.claim, logOdds(weights, modelFeatures(verdict))]));
}

/** The model's evidence is added to that of the words, sentence by sentence. */
export function secondOpinion(analysis: Analysis, verdicts: Verdict[]): SecondOpinion {
  const isLong = !isShort(statementsOf(analysis));
  const entailed = verdicts.filter((verdict) => verdict.entailed >= 0.5).map(({ claim }) => claim);
  const contradicted = verdicts.filter((verdict) => !isLong && isContradicted(verdict)).map(({ claim }) => claim);
  const statements = comparedIn(analysis);
  const byWords = riskOf(statements);
  const risk = byWords + riskAddedBy(evidenceIn(verdicts), statements) + (isEnglish(analysis) ? MODEL_BIAS : 0);
  if (isLong) return { risk, entailed, contradicted };
  // The model fails to recognise many a paraphrase, so its doubt alone never fails a short answer.
  const isParaphrase = statements.every((claim) => claim.newWords === 0 || entailed.includes(claim));
  const most = isParaphrase ? RISK_IF_ALL_ENTAILED : Math.max(byWords, RISK_IF_DOUBTED);
  return { risk: Math.min(risk, most), entailed, contradicted };
}
